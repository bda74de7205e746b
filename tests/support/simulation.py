"""How often each test calls two simulated systems different. `python -m tests.support.simulation` prints the table."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from affectbench.scoring.groups.gaps import Groups
from affectbench.scoring.metrics import METRICS, Tally
from affectbench.scoring.reference import Reference
from affectbench.scoring.scores import Measurement
from affectbench.scoring.significance import LEVEL, Evidence, estimate, paired_seeds
from affectbench.scoring.task import Task
from affectbench.scoring.verdicts import bounds_of


@dataclass(frozen=True)
class Situation:
    speakers: int
    clips: int
    inequality: float
    seeds: int
    run_effect: float = 0.05
    system_effect: float = 0.4
    advantage: float = 0
    stable_rival_seeds: int | None = None
    """Where given, B has this many seeds, and its training is stable."""
    tasks: int = 1
    """The tasks of a suite. One model serves them all, so they share a run's overall and speaker effects."""
    other_corpora: tuple[int, ...] = ()
    """The speakers of each further corpus of a suite. Every effect is drawn anew for each corpus."""


EQUAL = {
    "8 speakers, 5 seeds": Situation(8, 60, 0.1, 5),
    "8 speakers, 1 run": Situation(8, 60, 0.1, 1, run_effect=0),
    "20 speakers of very unequal size, 1 run": Situation(20, 40, 1.3, 1, run_effect=0),
    "50 speakers of unequal size, 5 seeds": Situation(50, 20, 1, 5),
    "50 speakers, 3 seeds, unstable training": Situation(50, 20, 0.3, 3, 0.2, 0.1),
    "a suite of 4 tasks, 50 speakers, 5 seeds, unstable training": Situation(
        50, 20, 0.3, 5, 0.2, 0.1, tasks=4
    ),
}
FIVE_CORPORA = Situation(4, 40, 0.3, 5, other_corpora=(6, 10, 10, 24))
MACRO_F1 = EQUAL["8 speakers, 5 seeds"]
TWO_RUNS = {
    "50 speakers, 2 seeds, unstable training": Situation(50, 20, 0.3, 2, 0.2, 0.1),
    "2 unstable seeds against 5 stable ones": Situation(50, 20, 0.3, 2, 0.2, 0.1, stable_rival_seeds=5),
    "2 very unstable seeds against 5 stable ones": Situation(50, 20, 0.3, 2, 0.6, 0.1, stable_rival_seeds=5),
}
UNSTABLE_SINGLE_RUNS = Situation(50, 20, 0.3, 1, 0.2, 0.1)
REAL_DIFFERENCE = Situation(50, 20, 0.3, 5, advantage=0.35)


def _trial(situation, metric, random):
    """Two systems' evidence, and each corpus's clips per speaker."""
    a, b, places, sizes = [], [], [], []
    for speakers in (situation.speakers, *situation.other_corpora):
        of_a, of_b, clips = _corpus(replace(situation, speakers=speakers), metric, random)
        places += [sum(map(len, sizes)) + np.arange(speakers)] * situation.tasks
        a += of_a
        b += of_b
        sizes.append(clips)
    return Evidence.of(a, places), Evidence.of(b, places), sizes


def _corpus(situation, metric, random):
    """Two systems' measurements. A clip's skill decides if its class is right, or how far its value is off."""
    normal, speakers, tasks = random.normal, situation.speakers, situation.tasks
    weights = random.lognormal(0, situation.inequality, speakers)
    sizes = np.maximum(1, np.round(situation.clips * weights / weights.mean())).astype(int)
    speaker = np.repeat(np.arange(speakers), sizes)
    shape = (tasks, len(speaker))
    kind, value = random.integers(4, size=shape), normal(size=shape)
    shared = 0.4 + normal(0, 0.5, speakers)[speaker] + normal(0, 1.2, shape)
    rival = replace(situation, advantage=0)
    if situation.stable_rival_seeds:
        rival = replace(rival, seeds=situation.stable_rival_seeds, run_effect=0.05)
    systems = []
    for side in (situation, rival):
        effects = normal(0, side.system_effect, (speakers, 5))
        system = shared + side.advantage + effects[speaker, 4] + effects[speaker, kind] + normal(0, 1, shape)
        luck = normal(0, side.run_effect, (side.seeds, 1, 1)) + normal(0, 0.2, (side.seeds, 1, speakers))
        skill = system + luck[..., speaker] + normal(0, 0.6, (side.seeds, *shape))
        if METRICS[metric].kind == "classes":
            truth, guess = kind, np.where(skill > 0, kind, (kind + 1) % 4)
        else:
            miss = random.choice([-1, 1], shape) * 2 / (1 + np.exp(skill))
            truth, guess = value[..., None], (value + miss)[..., None]
        systems.append([_measure(metric, truth[k], guess[:, k], speaker) for k in range(tasks)])
    return *systems, sizes


def _measure(metric, truth, guesses, speaker):
    tallies = [Tally(truth, guess, speaker) for guess in guesses]
    runs = np.array([t.score(metric) for t in tallies])
    return Measurement(runs, runs[:0], np.mean([t.left_out(metric) for t in tallies], axis=0))


def significant_share(situation, metric, trials=2000):
    """For the default test, and for the paired test over seeds (None where there are no seeds to pair)."""
    random, bounds, ours, seeds = np.random.default_rng(0), bounds_of([metric]), [], []
    for _ in range(trials):
        a, b, sizes = _trial(situation, metric, random)
        ours.append(estimate([a, b], sizes, bounds)[1].p()[0] < LEVEL)
        if situation.seeds > 1 and not situation.stable_rival_seeds:
            seeds.append(paired_seeds(a.parts[0], b.parts[0], bounds).p()[0] < LEVEL)
    return np.mean(ours), np.mean(seeds) if seeds else None


@dataclass(frozen=True)
class Fairness:
    """One system and some groups, which it serves equally well unless the first has an `advantage`."""

    speakers: tuple[int, ...]
    inequality: float = 0.3
    seeds: int = 1
    advantage: float = 0
    same_speakers: bool = False
    """Whether every speaker is in every group, as with sentences or microphones."""


FAIR = {
    "5 women and 5 men": Fairness((5, 5), 0.1),
    "5 women and 5 men, 5 seeds": Fairness((5, 5), 0.1, 5),
    "25 and 25 speakers of unequal size, 3 seeds": Fairness((25, 25), 1, 3),
    "10 and 10 speakers of very unequal size": Fairness((10, 10), 1.3),
    "5 and 45 speakers": Fairness((5, 45)),
    "3 and 30 speakers": Fairness((3, 30)),
    "four groups of 8 speakers, any gap": Fairness((8, 8, 8, 8)),
    "two sentences, each by the same 10 speakers": Fairness((10, 10), same_speakers=True),
}
UNFAIR = Fairness((25, 25), seeds=3, advantage=0.6)
_ANY_TASK = Task(name="t", corpus="c", targets=("x",), range=(0, 1), metrics=("ccc",))


def _any_gap(situation, metric, random):
    """Clips are made as in `_corpus`, 40 to a speaker. A run's luck also differs from group to group."""
    normal, everyone = random.normal, sum(situation.speakers)
    weights = random.lognormal(0, situation.inequality, everyone)
    speaker = np.repeat(
        np.arange(everyone), np.maximum(1, np.round(40 * weights / weights.mean())).astype(int)
    )
    group = np.repeat(np.arange(len(situation.speakers)), situation.speakers)[speaker]
    if situation.same_speakers:
        speaker = speaker % situation.speakers[0]
    clips, seeds = len(speaker), situation.seeds
    kind, value = random.integers(4, size=clips), normal(size=clips)
    skill = 0.4 + normal(0, 0.64, everyone)[speaker] + normal(0, 0.4, (everyone, 4))[speaker, kind]
    skill += normal(0, 1.56, clips) + np.where(group == 0, situation.advantage, 0)
    skill = skill + normal(0, 0.2, (seeds, everyone))[:, speaker] + normal(0, 0.6, (seeds, clips))
    if seeds > 1:
        skill += normal(0, 0.05, (seeds, len(situation.speakers)))[:, group]
    if METRICS[metric].kind == "classes":
        truth, runs = kind, np.where(skill > 0, kind, (kind + 1) % 4)
    else:
        truth, runs = value[:, None], (value + random.choice([-2, 2], clips) / (1 + np.exp(skill)))[..., None]
    rows = np.arange(clips)
    reference = Reference(_ANY_TASK, "test", rows, pd.RangeIndex(clips), truth, pd.Series(speaker))
    groups = Groups(reference, rows, group, list(map(str, situation.speakers)), metric)
    return any(gap.significant for gap in groups.gaps("system", groups.measure(runs), list(groups.speakers)))


def gap_share(situation, metric, trials=1000):
    """How often a breakdown calls some gap between the groups more than chance."""
    random = np.random.default_rng(0)
    return np.mean([_any_gap(situation, metric, random) for _ in range(trials)])


def print_row(name, situation, metrics=("uar", "ccc")):
    shares = [share for metric in metrics for share in significant_share(situation, metric)]
    print("|", name, "|", " | ".join("–" if s is None else f"{100 * s:.1f} %" for s in shares), "|")


if __name__ == "__main__":
    contrasts = {"unstable training, 1 run each": UNSTABLE_SINGLE_RUNS, "a real difference": REAL_DIFFERENCE}
    for name, situation in {**EQUAL, "a suite of 5 corpora": FIVE_CORPORA, **TWO_RUNS, **contrasts}.items():
        print_row(name, situation)
    print_row("macro F1, 8 speakers, 5 seeds", MACRO_F1, ["macro-f1"])
    for name, groups in {**FAIR, "a real gap between groups": UNFAIR}.items():
        print("|", name, "|", " | ".join(f"{100 * gap_share(groups, m):.1f} %" for m in ("uar", "ccc")), "|")
