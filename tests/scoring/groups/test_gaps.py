import json

import numpy as np
import pytest
from scipy import stats

import affectbench
from tests.support.oracles import slow_test
from tests.support.simulation import FAIR, UNFAIR, gap_share
from tests.support.studies import CLASSES, guesses, open_study, study_clips

CLIPS = study_clips(speakers=9)
CLIPS = CLIPS.assign(
    mood=np.resize(CLASSES, len(CLIPS)),
    sentence=np.where(CLIPS.index % 5 < 2, "long", "short"),
    age=CLIPS["speaker"].str[1].astype(int) // 3 + 8.0,
)


def with_entry(tmp_path, clips, task="mood", tables=None):
    open_study(tmp_path / "workspace", clips)
    affectbench.submit(task, tables := tables or guesses(clips, task, runs=3), "a")
    return tables


def slow_gap(clips, by, names, metric, tables):
    """The gap, p and interval, by deleting each speaker's rows. The metrics are written out here."""
    targets = list(tables[0].columns[1:])
    truth, members = clips[targets].to_numpy(), [(clips[by] == name).to_numpy() for name in names]
    runs = [table.set_index("id").loc[clips["id"]].to_numpy() for table in tables]

    def score(x, y):
        if metric == "uar":
            return np.mean([np.mean(y[x == label] == label) for label in set(x.ravel())])
        if metric == "mae":
            return np.abs(x - y).mean()
        covariance = ((x - x.mean(0)) * (y - y.mean(0))).mean(0)
        return np.mean(2 * covariance / (x.var(0) + y.var(0) + (x.mean(0) - y.mean(0)) ** 2))

    def gaps(kept):
        a, b = (np.array([score(truth[rows & kept], run[rows & kept]) for run in runs]) for rows in members)
        return a - b

    def effective(rows):
        sizes = clips["speaker"][rows].value_counts()
        return sizes.sum() ** 2 / (sizes**2).sum()

    both = members[0] | members[1]
    each = gaps(both)
    left_out = [gaps((clips["speaker"] != one).to_numpy()).mean() for one in clips["speaker"][both].unique()]
    of_speakers, of_seeds = (len(left_out) - 1) * np.var(left_out), np.var(each, ddof=1) / len(each)
    f = min(effective(both), 2 * min(map(effective, members))) - 1
    variance = of_speakers + of_seeds
    test = stats.t(variance**2 / (of_speakers**2 / f + of_seeds**2 / (len(each) - 1)), 0, np.sqrt(variance))
    by_margin = stats.t(f, 0, np.sqrt(of_speakers))
    least, most = each.min() - np.ptp(each), each.max() + np.ptp(each)
    p = min(2 * test.sf(abs(each.mean())), 2 * by_margin.sf(max(least, -most, 0)))
    low = max(each.mean() + test.ppf(0.025), least + by_margin.ppf(0.025))
    return each.mean(), p, low, min(each.mean() + test.ppf(0.975), most + by_margin.ppf(0.975))


@pytest.mark.parametrize(("task", "metric"), [("mood", "uar"), ("heat", "ccc"), ("heat", "mae")])
def test_a_gap_is_what_deleting_each_speaker_gives(tmp_path, task, metric):
    tables = with_entry(tmp_path, CLIPS, task)
    for by in ("gender", "sentence"):  # A speaker has one gender, and says both sentences.
        (gap,) = affectbench.breakdown(task, "a", by=by, metric=metric).gaps
        expected = slow_gap(CLIPS, by, (gap.a, gap.b), metric, tables)
        assert (gap.difference, gap.p, *gap.interval) == pytest.approx(expected)


@pytest.mark.parametrize(("task", "metric"), [("mood", "macro-f1"), ("heat", "spearman")])
def test_a_groups_interval_is_that_of_a_corpus_of_its_clips_alone(tmp_path, task, metric):
    tables = with_entry(tmp_path, CLIPS, task)
    result = affectbench.breakdown(task, "a", by="gender", metric=metric)
    for gender, clips in CLIPS.groupby("gender"):
        score, _, interval = slow_test(clips, (metric, tables, []))
        found = [table.loc[gender, "a"] for table in (result.scores, result.low, result.high)]
        assert found == pytest.approx([score, *interval])


def test_ages_are_whole_numbers_in_order_and_their_pairs_are_adjusted(tmp_path):
    tables = guesses(CLIPS, "heat", 0.1, runs=3)
    for table in tables:
        table["heat"] += np.where(CLIPS["age"][table.index] == 10, 0.5, 0)
    with_entry(tmp_path, CLIPS, "heat", tables)
    result = affectbench.breakdown("heat", by="age", metric="mae")
    assert result.scores.index.tolist() == ["8", "9", "10"]
    raw = [slow_gap(CLIPS, "age", (int(gap.a), int(gap.b)), "mae", tables)[1] for gap in result.gaps]
    holm = np.minimum(np.maximum.accumulate(np.sort(raw) * [3, 2, 1]), 1)
    assert sorted(gap.p for gap in result.gaps) == pytest.approx(holm)
    assert [(gap.a, gap.b) for gap in result.gaps if gap.significant] == [("8", "10"), ("9", "10")]


def test_too_few_speakers_give_no_interval_and_unknown_ones_no_verdict(tmp_path, shell):
    women = CLIPS["speaker"].isin(["s0", "s1"])
    clips = CLIPS.assign(gender=np.where(women, "female", "male"))
    with_entry(tmp_path, clips, tables=[clips[["id"]].assign(mood=clips["mood"].mask(women, "calm"))])
    printed = json.loads(shell("breakdown", "mood", "a", "--by", "gender", "--format", "json").stdout)
    assert [group["low"]["a"] for group in printed["groups"]] == [None, 1] and printed["gaps"] == []
    assert "fewer than three speakers" in printed["notes"][0]
    open_study(tmp_path / "workspace", clips.assign(speaker=clips["speaker"].mask(women)))
    result = affectbench.breakdown("mood", "a", by="gender")
    assert result.gaps[0].p < 0.001 and not result.gaps[0].significant and "Optimistic" in result.notes[0]


def test_the_terminal_shows_intervals_and_gaps_and_csv_keeps_plain_numbers(tmp_path, shell):
    with_entry(tmp_path, CLIPS)
    result, words = (
        affectbench.breakdown("mood", "a", by="gender"),
        ("breakdown", "mood", "a", "--by", "gender"),
    )
    score, low, high = (table.loc["male", "a"] for table in (result.scores, result.low, result.high))
    printed = shell(*words).stdout
    assert f"{score:.4f} [{low:.3f}, {high:.3f}]" in printed and f"{result.gaps[0].p:.4f}" in printed
    header, _, men = shell(*words, "--format", "csv").stdout.splitlines()
    assert header == "Gender,Clips,a,a low,a high" and men.endswith(f",{score},{low},{high}")


def test_chance_gaps_are_rarely_called_real_and_real_ones_mostly():
    assert 0.01 < gap_share(FAIR["5 women and 5 men"], "uar", 400) < 0.07
    assert gap_share(FAIR["3 and 30 speakers"], "uar", 400) < 0.09
    assert gap_share(UNFAIR, "uar", 50) > 0.6
