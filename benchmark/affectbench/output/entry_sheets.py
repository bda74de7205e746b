"""Scores and entries as sheets: of prediction files, of one entry, and the list of them all."""

import json
from collections.abc import Sequence
from dataclasses import astuple
from typing import TYPE_CHECKING, Any

from affectbench.base.condition_keys import CLEAN
from affectbench.output.labels import metric_label, yes_or_no
from affectbench.output.sheets import Cell, Sheet
from affectbench.scoring.metrics import METRICS
from affectbench.scoring.scores import Score
from affectbench.scoring.verdicts import SHARED_SPEAKERS_NOTE

if TYPE_CHECKING:  # Scoring against a label file does without the store.
    import pandas as pd

    from affectbench.actions.entries.browsing import Entry
    from affectbench.actions.entries.checking import Checked
    from affectbench.actions.entries.syncing import Synced

_FOLD_COLUMNS = ("Pooled", "Fold mean", "Fold SD")
_OVER_FOLDS = {"pooled": "of all folds' predictions, pooled", "mean": "as the mean of the folds' own scores"}


def score_sheets(scores: Sequence[Score]) -> list[Sheet]:
    """A row for each score and, where there is only one, its targets."""
    columns: dict[str, Sequence[Cell]] = {
        "Task": [s.task for s in scores],
        "Split": [s.split for s in scores],
    }
    if any(s.name for s in scores):
        columns["Entry"] = [s.name for s in scores]
    if any(s.condition != CLEAN for s in scores):
        columns["Condition"] = [s.condition for s in scores]
    if any(s.synthetic for s in scores):
        columns["Data"] = ["synthetic" if s.synthetic else "real" for s in scores]
    for metric in dict.fromkeys(metric for s in scores for metric in s.metrics):
        columns[metric_label(metric)] = [s.metrics.get(metric) for s in scores]
    if any(s.run_count > 1 for s in scores):
        columns["SD"] = [s.sd for s in scores]
        if any(s.min is None for s in scores):
            columns["Max"] = [s.max if s.min is None else None for s in scores]
        if any(s.min is not None for s in scores):
            columns["Min"] = [s.min for s in scores]
    columns["Runs"] = [s.run_count for s in scores]
    if any(s.folds for s in scores):
        figures = [astuple(s.folds[s.metric]) if s.folds else (None, None, None) for s in scores]
        columns |= dict(zip(_FOLD_COLUMNS, zip(*figures, strict=True), strict=True))
    if any(s.shares_speakers for s in scores):
        columns["Shared speakers"] = [yes_or_no(s.shares_speakers) for s in scores]
    rows, signatures = list(zip(*columns.values(), strict=True)), [s.signature for s in scores]
    notes = fold_notes(scores)
    if any(s.shares_speakers for s in scores):
        notes.append(SHARED_SPEAKERS_NOTE)
    notes += [f"Signature: {signature}" for signature in dict.fromkeys(signatures)]
    sheets = [Sheet(list(columns) if rows else [], rows, notes=notes, csv_only={"Signature": signatures})]
    if len(scores) == 1 and scores[0].targets:
        ranking = METRICS[scores[0].metric]
        titles = ["Class" if ranking.kind == "classes" else "Target", metric_label(ranking.output)]
        sheets.append(Sheet(titles, list(scores[0].targets.items())))
    return sheets


def folds_sheet(score: Score) -> Sheet:
    rows = [(metric_label(metric), *astuple(figures)) for metric, figures in score.folds.items()]
    return Sheet(["Metric", *_FOLD_COLUMNS], rows)


def fold_notes(scores: Sequence[Score]) -> list[str]:
    """Which of the two cross-validated figures each task ranks on."""
    rules = {s.task: f"{metric_label(s.metric)} {_OVER_FOLDS[s.over_folds]}" for s in scores if s.folds}
    if len(rules) > 1 and len(set(rules.values())) == 1:
        return [f"Each cross-validated task is scored by {next(iter(rules.values()))}."]
    return [f"{task} is scored by {rule}." for task, rule in rules.items()]


def check_sheet(found: "Checked") -> Sheet:
    rows = [(file, found.task, found.split, found.clips, "valid") for file in found.files]
    return Sheet(["File", "Task", "Split", "Clips", "Result"], rows)


def entry_sheets(entry: "Entry") -> list[Sheet]:
    origin = entry.origin.details()
    seeds, marks = ", ".join(map(str, entry.seeds)), ", ".join(entry.marks)
    facts = {"seeds": seeds, "marks": marks, **origin.get("notes", {}), **origin, "notes": None}
    for key in ("versions", "revisions"):
        facts[key] = ", ".join(f"{name} {version}" for name, version in origin.get(key, {}).items())
    facts["sources"] = ", ".join(entry.origin.sources)
    rows = [(key, fact_text(value)) for key, value in facts.items() if value]
    notes = (
        ['To read the source files, pass --format json, or use "entries export".']
        if entry.origin.sources
        else []
    )
    return [*score_sheets([entry.score]), Sheet(["Fact", "Value"], rows, notes=notes)]


def fact_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def entries_sheet(entries: "pd.DataFrame") -> Sheet:
    rows = [
        (
            *(entry[key] for key in ("task", "split", "name", "owner", "runs")),
            f"{entry['created']:%Y-%m-%d %H:%M} UTC",
            ", ".join(mark for mark in ("synthetic", "withdrawn") if entry[mark]),
        )
        for entry in entries.to_dict("records")
    ]
    columns = ["Task", "Split", "Entry", "Team", "Runs", "Stored", "Marks"]
    return Sheet(columns, rows, notes=[] if rows else ["There are no entries yet."])


def sync_sheet(results: Sequence["Synced"]) -> Sheet:
    rows = [(str(r.folder), r.outcome, r.reason.partition("\n")[0]) for r in results]
    return Sheet(["Folder", "Outcome", "Reason"], rows)
