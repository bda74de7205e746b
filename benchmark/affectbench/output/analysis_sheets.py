"""What explains a score, as sheets: a comparison, a breakdown, confusions, and scores under noise."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from affectbench.base.condition_keys import CLEAN
from affectbench.base.json_values import with_none
from affectbench.base.wording import count, some_names
from affectbench.output.labels import (
    heading,
    interval_label,
    marked_synthetic,
    metric_label,
    p_cell,
    score_label,
)
from affectbench.output.sheets import Cell, Number, Sheet, cell_text
from affectbench.scoring.reported import HUMAN
from affectbench.scoring.verdicts import OPTIMISTIC, SHARED_SPEAKERS_NOTE, Comparison

if TYPE_CHECKING:  # Comparing two files does without the store.
    import pandas as pd

    from affectbench.actions.boards.breakdowns import Breakdown, Confusion
    from affectbench.actions.boards.robustness import Robustness

CLIPS_SHOWN = 20


def comparison_sheets(result: Comparison, format: str) -> list[Sheet]:
    if format == "csv":
        low, high = result.interval or (None, None)
        cells = {key: value for key, value in vars(result).items() if key not in ("interval", "notes")}
        cells |= {"interval_low": low, "interval_high": high, "mean_of": " ".join(result.mean_of)}
        return [Sheet(list(cells), [list(cells.values())])]
    metric, p = score_label(result.metric, result.mean_of), p_cell(result.p)
    interval = interval_label(result.interval, places=4)
    return [
        Sheet(
            ["A", "B", f"{metric} A", f"{metric} B", "A − B", "95% interval", "p"],
            [(result.a, result.b, result.score_a, result.score_b, result.difference, interval, p)],
            heading(result.task, result.split, result.synthetic, result.condition),
            [result.verdict, *result.notes],
        )
    ]


def breakdown_sheets(result: "Breakdown", format: str) -> list[Sheet]:
    """The scores and their gaps. Of the clips, only CSV has more than the hardest."""
    if format == "csv":
        return [breakdown_sheet(result)]
    sheet = breakdown_sheet(result, None if result.facts is None else CLIPS_SHOWN)
    return [sheet, gaps_sheet(result)] if result.gaps else [sheet]


def breakdown_sheet(result: "Breakdown", most_rows: int | None = None) -> Sheet:
    scores, notes = result.scores[:most_rows], list(result.notes)

    def cells(values: "pd.Series") -> list[Cell]:
        return with_none(values[:most_rows]).tolist()

    columns = [("Clips", cells(result.clips))]
    if result.facts is not None:
        columns = [
            (str(name)[0].upper() + str(name)[1:], cells(values)) for name, values in result.facts.items()
        ]
    csv_only: dict[str, Sequence[Cell]] = {}
    for name in scores:
        shown = cells(scores[name])
        if result.low is not None and result.high is not None:
            csv_only |= {f"{name} low": cells(result.low[name]), f"{name} high": cells(result.high[name])}
            shown = list(map(_with_interval, scores[name], result.low[name], result.high[name]))
        columns.append((str(name), shown))
    for title, values in (
        ("A − B", result.difference if result.facts is None else None),
        (HUMAN, result.human),
    ):
        if values is not None:
            columns.append((title, cells(values)))
    if result.synthetic:
        columns.append(("Data", ["synthetic"] * len(scores)))
    if result.condition != CLEAN:
        csv_only["Condition"] = [result.condition] * len(scores)
    if notes:
        csv_only["Note"] = [" ".join(notes)] * len(scores)
    if result.low is not None:
        notes.insert(0, "The brackets hold 95% intervals.")
    if len(scores) < len(result.scores):
        notes.append(
            f"These are {len(scores)} of {count(len(result.scores), 'clip')}. CSV and JSON have them all."
        )
    subject = f"{metric_label(result.metric)} by {result.by}" if result.facts is None else "The hardest clips"
    return Sheet(
        [result.by.capitalize(), *(name for name, _ in columns)],
        list(zip(scores.index, *(values for _, values in columns), strict=True)),
        f"{subject}: {_where(result)}",
        notes,
        csv_only=csv_only,
    )


def _with_interval(score: float, low: float, high: float) -> Cell:
    interval = interval_label((low, high))
    return score if interval is None else Number(score, f"{cell_text(score)} {interval}")


def _where(result: "Breakdown | Confusion") -> str:
    return heading(result.task, result.split, result.synthetic, result.condition)


def gaps_sheet(result: "Breakdown") -> Sheet:
    rows = [
        (
            gap.entry,
            f"{gap.a} − {gap.b}",
            gap.difference,
            interval_label(gap.interval),
            p_cell(gap.p),
            "more than chance" if gap.significant else "could be chance",
        )
        for gap in result.gaps
    ]
    notes = ["The test asks whether a gap would remain with other speakers from the same groups."]
    if len(result.gaps) > result.scores.shape[1]:
        notes.append("Each p is adjusted for the number of pairs (Holm). The intervals are not.")
    if not all(gap.significant for gap in result.gaps):
        notes.append(
            "A gap that could be chance may still be real: the interval shows how large it could be."
        )
    return Sheet(
        ["Entry", "Groups", "Gap", "95% interval", "p", "Verdict"],
        rows,
        f"Gaps in {metric_label(result.metric)} by {result.by}: {_where(result)}",
        notes,
    )


def confusion_sheet(result: "Confusion") -> Sheet:
    counts = result.counts.round(2)
    whole = bool((counts % 1 == 0).all(axis=None))
    notes = ["Columns are the predicted classes. Each cell counts clips, as a mean over runs."]
    if result.shares_speakers:
        notes.append(SHARED_SPEAKERS_NOTE)
    return Sheet(
        [marked_synthetic("True class", result.synthetic), *counts.columns],
        list((counts.astype(int) if whole else counts).itertuples()),
        f"Confusions of {result.name}: {_where(result)}",
        notes,
    )


def robustness_sheet(result: "Robustness") -> Sheet:
    columns = ["Entry", "Condition", "Score", "Low", "High", "Loss", "Loss low", "Loss high"]
    rows = with_none(result.table).to_numpy().tolist()
    if result.synthetic:
        columns, rows = [*columns, "Data"], [[*row, "synthetic"] for row in rows]
    if result.shares_speakers:
        columns, rows = [*columns, "Speakers"], [[*row, "shared"] for row in rows]
    where = heading(result.task, result.split, result.synthetic)
    loss = "this score minus the clean one" if result.lower_is_better else "the clean score minus this one"
    notes = [f"Low and high are the ends of 95% intervals. A loss is {loss}."]
    return Sheet(
        columns,
        rows,
        f"{score_label(result.metric, result.mean_of)} under each condition: {where}",
        notes + robustness_notes(result),
    )


def robustness_notes(result: "Robustness") -> list[str]:
    notes = [OPTIMISTIC] if result.optimistic else []
    if result.clean_only:
        notes.append(
            f"Left out, because they were scored only on clean audio: {some_names(result.clean_only, 12)}."
        )
    if result.shares_speakers:
        notes.append(SHARED_SPEAKERS_NOTE)
    return notes
