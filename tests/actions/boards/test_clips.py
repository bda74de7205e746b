import io
import json

import numpy as np
import pandas as pd
import pytest
import soundfile

import affectbench
from affectbench.actions.boards.breakdowns import groupings
from affectbench.actions.boards.clips import clip_audio
from tests.support.studies import guesses, open_study, study_clips

CLIPS = study_clips(speakers=4)


def aligned(tables):
    return [table.set_index("id").sort_index() for table in tables]


def test_the_clips_that_every_entry_gets_wrong_in_one_way_come_first(tmp_path, shell):
    open_study(tmp_path / "workspace", CLIPS)
    entries = {"a": guesses(CLIPS, "mood", 0.7, runs=3), "b": guesses(CLIPS, "mood", 0.7, seed=1)}
    mislabelled = CLIPS.index[CLIPS["mood"] == "calm"][-1]
    for name, tables in entries.items():
        for table in tables:
            table.loc[mislabelled, "mood"] = "glad"
        affectbench.submit("mood", tables, name)
    result = affectbench.breakdown("mood", by="clip")
    truth = CLIPS.set_index("id")["mood"]
    for name, tables in entries.items():
        right = sum(table["mood"] == truth for table in aligned(tables)) / len(tables)
        assert result.scores[name].to_dict() == pytest.approx(right.to_dict())
    assert result.scores.mean(axis=1).round(9).is_monotonic_increasing
    hardest = CLIPS.loc[mislabelled]
    assert result.facts.index[0] == hardest["id"]
    assert result.facts.iloc[0].tolist() == [hardest["speaker"], "calm", "glad"]
    assert f"These are 20 of {len(CLIPS)} clips" in shell("breakdown", "mood", "--by", "clip").stdout
    rows = shell("breakdown", "mood", "--by", "clip", "--format", "csv").stdout.splitlines()
    assert len(rows) == 1 + len(CLIPS) and rows[0].startswith("Clip,Speaker,Label,Taken for,a,b")
    easiest = json.loads(shell("breakdown", "mood", "--by", "clip", "--format", "json").stdout)["groups"][-1]
    assert easiest["scores"] == {"a": 1, "b": 1} and easiest["facts"]["taken for"] is None


def test_for_values_the_largest_error_comes_first(tmp_path):
    open_study(tmp_path / "workspace", CLIPS)
    affectbench.submit("heat", tables := guesses(CLIPS, "heat", runs=2), "a")
    truth, runs = CLIPS.set_index("id")[["heat", "glow"]], aligned(tables)
    errors = (sum((run - truth).abs() for run in runs) / 2).mean(axis=1).sort_values(ascending=False)
    result = affectbench.breakdown("heat", "a", by="clip")
    pd.testing.assert_series_equal(result.scores["a"], errors, check_names=False)
    assert result.facts["predicted glow"].to_dict() == pytest.approx((sum(runs) / 2)["glow"].to_dict())


@pytest.mark.parametrize("is_open", [False, True])
def test_a_clip_plays_only_its_own_part_and_to_visitors_only_of_an_open_corpus(tmp_path, is_open):
    samples = np.random.default_rng(0).integers(-9000, 9000, 1600 * len(CLIPS), np.int16)
    soundfile.write(tape := tmp_path / "tape.wav", samples, 16000)
    starts = np.arange(len(CLIPS)) / 10
    clips = CLIPS.assign(audio=str(tape), start=starts, end=starts + 0.1)
    study = open_study(tmp_path / "workspace", clips, open=is_open)
    affectbench.submit("mood", guesses(CLIPS, "mood"), "a")
    visitor = study.as_visitor()
    heard, _ = soundfile.read(io.BytesIO(clip_audio("mood", "c0003")), dtype="int16")
    assert heard == pytest.approx(samples[4800:6400], abs=1)
    assert ("clip" in groupings("mood", workspace=visitor)) == is_open
    if is_open:
        assert clip_audio("mood", "c0003", workspace=visitor) == clip_audio("mood", "c0003")
        tape.unlink()
        with pytest.raises(affectbench.Refused, match=r"^the recording cannot be read$"):
            clip_audio("mood", "c0003", workspace=visitor)
        return
    with pytest.raises(affectbench.Forbidden):
        clip_audio("mood", "c0003", workspace=visitor)
    with pytest.raises(affectbench.Forbidden):
        affectbench.breakdown("mood", "a", by="clip", workspace=visitor)
