"""The warnings that go with an entry's score, wherever it is shown."""

from collections.abc import Sequence

from affectbench.corpora.manifest import Manifest
from affectbench.scoring.verdicts import SINGLE_RUN, TWO_RUNS, run_marks
from affectbench.store.standings import Standing

MARKS = {
    "synthetic": "scored on generated data, so the figure says nothing about the real corpus",
    SINGLE_RUN: "one trained model, so its verdicts are about that model and not about the method",
    TWO_RUNS: "two runs estimate their spread poorly, so a chance gap passes as real more often than 5% of the time",
    "selected on scored split": "an epoch or a layer was chosen on the clips that are scored, which flatters it",
    "contaminated": "a pretrained model in it was trained on this corpus",
}
DETERMINISTIC_HEADS = frozenset({"linear"})
"""The heads with no randomness. A test holds this to their registry, which would slow a board to import."""


def marks_of(standings: Sequence[Standing], manifest: Manifest) -> tuple[str, ...]:
    """The keys of `MARKS` that apply to an entry, given its standing on each task."""
    marks = ["synthetic"] if manifest.synthetic else []
    marks += run_marks_of(standings)
    if any(standing.origin.get("selected_on_scored_split") for standing in standings):
        marks.append("selected on scored split")
    trained_on = {
        corpus.lower() for standing in standings for corpus in standing.origin.get("trained_on", ())
    }
    if manifest.corpus in trained_on:
        marks.append("contaminated")
    return tuple(marks)


def run_marks_of(standings: Sequence[Standing]) -> tuple[str, ...]:
    """The one run of a head with no randomness is its method, so it needs no mark."""
    return run_marks([len(standing.seeds) for standing in standings if not _deterministic(standing)])


def _deterministic(standing: Standing) -> bool:
    head, _, _ = standing.origin.get("head", "").partition(",")
    return head in DETERMINISTIC_HEADS and len(standing.seeds) == 1
