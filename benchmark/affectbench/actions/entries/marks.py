"""The warnings that go with an entry's score, wherever it is shown."""

from collections.abc import Sequence

from affectbench.scoring.reference import Reference
from affectbench.scoring.verdicts import SHARED_SPEAKERS, SINGLE_RUN, TWO_RUNS, run_marks
from affectbench.store.standings import Standing

MARKS = {
    "synthetic": "scored on generated data, so the figure says nothing about the real corpus",
    "shared speakers": SHARED_SPEAKERS,
    SINGLE_RUN: "one trained model, so its verdicts are about that model and not about the method",
    TWO_RUNS: "two runs estimate their spread poorly, so a chance gap passes as real more often than 5% of the time",
    "selected on scored split": "an epoch or a layer was chosen on the clips that are scored, which flatters it",
    "contaminated": "a pretrained model in it was trained on a corpus that is scored here",
}


def marks_of(standings: Sequence[Standing], references: Sequence[Reference]) -> tuple[str, ...]:
    """The keys of `MARKS` that apply to an entry, given its standing on each of these references."""
    marks = ["synthetic"] if any(reference.synthetic for reference in references) else []
    if any(reference.shares_speakers for reference in references):
        marks.append("shared speakers")
    marks += run_marks_of(standings)
    if any(standing.origin.get("selected_on_scored_split") for standing in standings):
        marks.append("selected on scored split")
    trained_on = {
        corpus.lower() for standing in standings for corpus in standing.origin.get("trained_on", ())
    }
    if any(reference.task.corpus in trained_on for reference in references):
        marks.append("contaminated")
    return tuple(marks)


def run_marks_of(standings: Sequence[Standing]) -> tuple[str, ...]:
    """The one run of a head with no randomness is its method, so it needs no mark. An ensemble has its members'."""
    models = [standing for standing in standings if not standing.origin.get("members")]
    own = run_marks([len(standing.seeds) for standing in models if not _deterministic(standing)])
    inherited = [mark for standing in standings for mark in standing.origin.get("run_marks", ())]
    return tuple(mark for mark in (SINGLE_RUN, TWO_RUNS) if mark in (*own, *inherited))


def _deterministic(standing: Standing) -> bool:
    return bool(standing.origin.get("deterministic")) and len(standing.seeds) == 1
