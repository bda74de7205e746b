"""What explains a score, as sheets: a comparison, a breakdown, confusions, and scores under noise."""

from typing import TYPE_CHECKING

from affectbench.output.labels import heading, marked_synthetic, metric_label, p_label
from affectbench.output.sheets import Sheet
from affectbench.scoring.reported import HUMAN
from affectbench.scoring.verdicts import OPTIMISTIC, SHARED_SPEAKERS_NOTE, Comparison

if TYPE_CHECKING:  # Comparing two files does without the store.
    from affectbench.actions.boards.breakdowns import Breakdown, Confusion
    from affectbench.actions.boards.robustness import Robustness


def comparison_sheets(result: Comparison, format: str) -> list[Sheet]:
    if format == "csv":
        low, high = result.interval or (None, None)
        cells = {key: value for key, value in vars(result).items() if key not in ("interval", "notes")}
        cells |= {"interval_low": low, "interval_high": high}
        return [Sheet(list(cells), [list(cells.values())])]
    metric, p = metric_label(result.metric), p_label(result.p)
    interval = "[{:.4f}, {:.4f}]".format(*result.interval) if result.interval else None
    return [
        Sheet(
            ["A", "B", f"{metric} A", f"{metric} B", "A − B", "95% interval", "p"],
            [(result.a, result.b, result.score_a, result.score_b, result.difference, interval, p)],
            heading(result.task, result.split, result.synthetic, result.condition),
            [result.verdict, *result.notes],
        )
    ]


def breakdown_sheet(result: "Breakdown") -> Sheet:
    series = [
        ("Clips", result.clips),
        *result.scores.items(),
        ("A − B", result.difference),
        (HUMAN, result.human),
    ]
    columns = [(str(name), values.tolist()) for name, values in series if values is not None]
    if result.synthetic:
        columns.append(("Data", ["synthetic"] * len(result.clips)))
    return Sheet(
        [result.by.capitalize(), *(name for name, _ in columns)],
        list(zip(result.scores.index, *(cells for _, cells in columns), strict=True)),
        f"{metric_label(result.metric)} by {result.by}: {heading(result.task, result.split, result.synthetic)}",
        result.notes,
        csv_only={"Note": [" ".join(result.notes)] * len(result.clips)} if result.notes else {},
    )


def confusion_sheet(result: "Confusion") -> Sheet:
    counts = result.counts.round(2)
    whole = bool((counts % 1 == 0).all(axis=None))
    notes = ["Columns are the predicted classes, and cells are clips, as a mean over runs."]
    if result.shares_speakers:
        notes.append(SHARED_SPEAKERS_NOTE)
    return Sheet(
        [marked_synthetic("True class", result.synthetic), *counts.columns],
        list((counts.astype(int) if whole else counts).itertuples()),
        f"Confusions of {result.name}: {heading(result.task, result.split, result.synthetic)}",
        notes,
    )


def robustness_sheet(result: "Robustness") -> Sheet:
    columns = ["Entry", "Condition", "Score", "Low", "High", "Loss", "Loss low", "Loss high"]
    rows = result.table.astype(object).where(result.table.notna(), None).to_numpy().tolist()
    if result.synthetic:
        columns, rows = [*columns, "Data"], [[*row, "synthetic"] for row in rows]
    if result.shares_speakers:
        columns, rows = [*columns, "Speakers"], [[*row, "shared"] for row in rows]
    where = heading(result.task, result.split, result.synthetic)
    loss = "this score less the clean one" if result.lower_is_better else "the clean score less this one"
    notes = [f"Low and high are the ends of 95% intervals. A loss is {loss}."]
    return Sheet(
        columns,
        rows,
        f"{metric_label(result.metric)} under each condition: {where}",
        notes + robustness_notes(result),
    )


def robustness_notes(result: "Robustness") -> list[str]:
    notes = [OPTIMISTIC] if result.optimistic else []
    if result.shares_speakers:
        notes.append(SHARED_SPEAKERS_NOTE)
    return notes
