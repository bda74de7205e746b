import numpy as np
import pytest

import affectbench
from benchmark.fixtures.entries import add_entry, guesses, reference
from tests.support.filled_workspace import add_corpus


def test_a_loss_is_the_comparison_of_clean_with_distorted_predictions():
    workspace = add_corpus(None, "hi-kia")
    add_entry(workspace, "hikia-loso", "weak", 0.7, under="clean,snr0")
    add_entry(workspace, "hikia-loso", "strong", 0.1, under="clean,snr0")
    add_entry(workspace, "hikia-loso", "clean only", 0.1)
    add_entry(workspace, "hikia-loso", "room only", 0.1, under="reverb")
    result = affectbench.robustness("hikia-loso", metric="wa")
    assert result.conditions == ["clean", "snr0/v1", "reverb/v1"]
    assert result.table["entry"].unique().tolist() == ["strong", "weak", "room only"]
    table, clips = result.table.set_index(["entry", "condition"]), reference(workspace, "hikia-loso")
    clean, noisy = (
        [guesses(clips, error, first + s) for s in range(3)] for error, first in ((0.1, 0), (0.2, 100))
    )
    expected, row = (
        affectbench.compare("hikia-loso", clean, noisy, metric="wa"),
        table.loc["strong", "snr0/v1"],
    )
    assert (row["loss"], row["loss_low"], row["loss_high"]) == pytest.approx(
        (expected.difference, *expected.interval)
    )
    on_board = affectbench.board("hikia-loso", metric="wa", condition="snr0").rows[0]
    assert (row["score"], row["low"], row["high"]) == pytest.approx((on_board.score, *on_board.interval))
    assert np.isnan(table.loc[("room only", "reverb/v1"), "loss"])
