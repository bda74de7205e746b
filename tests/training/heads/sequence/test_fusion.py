from dataclasses import replace

import audmetric
import pytest

from affectbench.base.errors import Refused
from affectbench.training.heads.registry import load_head
from affectbench.training.heads.sequence.fusion import Fusion
from affectbench.training.heads.sequence.tc_gru import TcGru
from tests.support.sequence_examples import DIMENSIONS, SMALL, noise, sound_and_words, stream_of


def test_fusion_learns_what_neither_stream_tells_alone():
    def scores(head, streams):
        train, test = (
            replace(examples, streams=examples.streams[streams])
            for examples in (sound_and_words(64, 0), sound_and_words(200, 10))
        )
        predictions = head(**SMALL, epochs=12).fit(train, None, [0]).predict(test.streams)[0]
        return list(map(audmetric.concordance_cc, test.labels.T, predictions.T))

    assert scores(TcGru, slice(0, 1)) == pytest.approx([1, 0], abs=0.2)
    assert scores(TcGru, slice(1, 2)) == pytest.approx([0, 1], abs=0.2)
    assert scores(Fusion, slice(0, 2)) == pytest.approx([1, 1], abs=0.1)


@pytest.mark.parametrize(
    ("spec", "widths", "read"),
    [
        ("fusion", [1024, 1024, 768, 768], [2048, 768, 768]),
        ("fusion", [43, 768, 32], [43, 768, 32]),
        ("fusion,joined=2", [43, 768, 32], [811, 32]),
    ],
)
def test_the_first_streams_are_joined_and_each_other_has_its_own_tc_gru(spec, widths, read):
    streams = tuple(stream_of(noise(4, width, seed)) for seed, width in enumerate(widths))
    train = replace(sound_and_words(4, 0), streams=streams)
    network = load_head(f"{spec},epochs=1").fit(train, None, [0]).networks[0]
    assert [branch.projection.in_features for branch in network.branches] == read
    assert network.merge[0].weight.shape == (128, 128 * len(read))


@pytest.mark.parametrize(("spec", "streams", "needed"), [("fusion", 1, 2), ("fusion,joined=3", 3, 4)])
def test_too_few_extractors_are_refused(spec, streams, needed):
    with pytest.raises(Refused, match=f"at least {needed} extractors and has {streams}"):
        load_head(spec).check(DIMENSIONS, streams)
