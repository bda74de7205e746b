"""How often each test calls two simulated systems different. `python -m tests.simulation` prints the table."""

from dataclasses import dataclass

import numpy as np

from affectbench.scoring.metrics import tally
from affectbench.scoring.scores import Measurement
from affectbench.scoring.significance import LEVEL, estimate, paired_seeds


@dataclass(frozen=True)
class Situation:
    speakers: int
    clips: int
    inequality: float
    seeds: int
    run_effect: float = 0.05
    system_effect: float = 0.4
    advantage: float = 0


EQUAL = {
    "8 speakers, 5 seeds": Situation(8, 60, 0.1, 5),
    "8 speakers, 1 run": Situation(8, 60, 0.1, 1, run_effect=0),
    "20 speakers of very unequal size, 1 run": Situation(20, 40, 1.3, 1, run_effect=0),
    "50 speakers of unequal size, 5 seeds": Situation(50, 20, 1, 5),
    "50 speakers, 3 seeds, unstable training": Situation(50, 20, 0.3, 3, 0.2, 0.1),
}
UNSTABLE_SINGLE_RUNS = Situation(50, 20, 0.3, 1, 0.2, 0.1)
REAL_DIFFERENCE = Situation(50, 20, 0.3, 5, advantage=0.35)


def _trial(situation, metric, random):
    """Two systems' measurements. A clip's skill decides whether its class is right, or how far its value is off."""
    normal, speakers = random.normal, situation.speakers
    weights = random.lognormal(0, situation.inequality, speakers)
    sizes = np.maximum(1, np.round(situation.clips * weights / weights.mean())).astype(int)
    speaker = np.repeat(np.arange(speakers), sizes)
    kind, value = random.integers(4, size=len(speaker)), normal(size=(len(speaker), 1))
    shared = 0.4 + normal(0, 0.5, speakers)[speaker] + normal(0, 1.2, len(speaker))
    systems = []
    for advantage in (situation.advantage, 0):
        effects = normal(0, situation.system_effect, (speakers, 5))
        system = (
            shared + advantage + effects[speaker, 4] + effects[speaker, kind] + normal(0, 1, len(speaker))
        )
        direction, tallies = random.choice([-1, 1], len(speaker)), []
        for _ in range(situation.seeds):
            skill = system + normal(0, situation.run_effect) + normal(0, 0.2, speakers)[speaker]
            skill += normal(0, 0.6, len(speaker))
            if metric == "uar":
                tallies.append(tally(kind, np.where(skill > 0, kind, (kind + 1) % 4), speaker))
            else:
                tallies.append(tally(value, value + (direction * 2 / (1 + np.exp(skill)))[:, None], speaker))
        runs = np.array([t.total().score(metric) for t in tallies])
        systems.append(Measurement(runs, runs[:0], np.mean([t.left_out().score(metric) for t in tallies], 0)))
    return *systems, sizes


def significant_share(situation, metric, trials=2000):
    """For the default test, and for the paired test over seeds (None for single runs)."""
    random, ours, seeds = np.random.default_rng(0), [], []
    for _ in range(trials):
        a, b, sizes = _trial(situation, metric, random)
        ours.append(estimate([[a], [b]], sizes)[1].p()[0] < LEVEL)
        if situation.seeds > 1:
            seeds.append(paired_seeds(a.runs, b.runs).p()[0] < LEVEL)
    return np.mean(ours), np.mean(seeds) if seeds else None


if __name__ == "__main__":
    contrasts = {"unstable training, 1 run each": UNSTABLE_SINGLE_RUNS, "a real difference": REAL_DIFFERENCE}
    for name, situation in {**EQUAL, **contrasts}.items():
        shares = [share for metric in ("uar", "ccc") for share in significant_share(situation, metric)]
        print("|", name, "|", " | ".join("–" if s is None else f"{100 * s:.1f} %" for s in shares), "|")
