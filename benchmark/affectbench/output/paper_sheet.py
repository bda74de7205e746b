"""A paper's main table as a sheet, with a caption that says all that a reader needs."""

from affectbench.actions.boards.paper_table import PaperTable, TableColumn
from affectbench.base.condition_keys import CLEAN, condition_name
from affectbench.base.wording import count, listed
from affectbench.corpora.manifest import WHOLE_CORPUS
from affectbench.output.board_sheets import task_headings
from affectbench.output.labels import metric_label
from affectbench.output.mark_letters import with_mark_letters
from affectbench.output.sheets import Cell, Number, Sheet
from affectbench.scoring.metrics import METRICS
from affectbench.scoring.significance import LEVEL
from affectbench.scoring.verdicts import SHARED_SPEAKERS

_OF_TASKS = {"synthetic", "shared speakers"}
"""The marks that the caption gives for each task, and not for each entry."""


def paper_sheet(table: PaperTable, format: str) -> Sheet:
    """CSV has the same grid with every digit, then the p-values and what the caption says."""
    marked = [(name, set(table.marks[name]) - _OF_TASKS) for name in table.entries]
    labels, mark_notes = (table.entries, []) if format == "csv" else with_mark_letters(marked)
    rows = list(zip(labels, *(_cells(table, column) for column in table.columns), strict=True))
    metrics = [_metric_heading(table, column) for column in table.columns]
    named = task_headings(table.name, table.tasks)
    tasks = [named[column.task] if column.task else "Mean" for column in table.columns]
    if format == "csv" or (len(table.tasks) > 1 and len(set(metrics)) > 1):
        headings, groups = metrics, ["", *tasks]
    else:
        headings, groups = (tasks if len(table.tasks) > 1 else metrics), []
    title, notes = (
        _title(table),
        [" ".join(lines) for lines in (_reading_notes(table, format), _data_notes(table)) if lines],
    )
    further: dict[str, list[Cell]] = {}
    for column, task in zip(table.columns, tasks, strict=True):
        if table.against is not None:
            cells = map(column.cells.get, table.entries)
            further[f"p {task} {metric_label(column.metric)}"] = [cell.p if cell else None for cell in cells]
    further["Marks"] = ["; ".join(table.marks[name]) for name in table.entries]
    further["Note"] = [" ".join((title, *notes))] * len(rows)
    notes += mark_notes
    if table.left_out and format in ("table", "html"):
        notes.append(
            f"The table leaves out {count(len(table.left_out), 'entry', 'entries')} without a score on every task. "
            "Choose the rows with --entry."
        )
    name = table.name if table.condition == CLEAN else f"{table.name} {condition_name(table.condition)}"
    return Sheet(["System", *headings], rows, title, notes, csv_only=further, groups=groups, name=name)


def _in_percent(table: PaperTable, column: TableColumn) -> bool:
    """Shares of clips are, unless they are averaged with figures that are not."""
    return all(each.metric != "mean" for each in table.columns) and METRICS[column.metric].kind == "classes"


def _cells(table: PaperTable, column: TableColumn) -> list[Number]:
    factor, places = (100, 1) if _in_percent(table, column) else (1, 3)
    numbers = dict.fromkeys(table.entries, Number(None, "–"))
    for name, cell in column.cells.items():
        value = factor * cell.score
        numbers[name] = Number(
            value, f"{value:z.{places}f}", cell.best and len(column.cells) > 1, cell.significant
        )
    return list(numbers.values())


def _metric_heading(table: PaperTable, column: TableColumn) -> str:
    return "" if column.metric == "mean" else metric_label(column.metric)


def _title(table: PaperTable) -> str:
    names = {}
    for column in table.columns:
        if column.task is not None:
            unit = " (%)" if _in_percent(table, column) else ""
            direction = " (lower is better)" if column.lower_is_better else ""
            names[column.metric] = f"{metric_label(column.metric)}{unit}{direction}"
    where = listed([f"{task.heading} ({task.name})" if task.heading else task.name for task in table.tasks])
    condition = "" if table.condition == CLEAN else f", under the condition {table.condition}"
    return f"{listed(list(names.values()))} on {where}{condition}."


def _reading_notes(table: PaperTable, format: str) -> list[str]:
    notes = []
    runs = {cell.runs for column in table.columns for cell in column.cells.values()}
    if max(runs) > 1:
        notes.append(f"Each score is a mean over {'up to ' if len(runs) > 1 else ''}{max(runs)} runs.")
    if len(table.entries) > 1 and format != "csv":
        notes.append(f"The best of each column is in {'brackets' if format == 'table' else 'bold'}.")
    if table.against is not None:
        sign = "Each p is of the difference from" if format == "csv" else "* Significantly different from"
        notes.append(
            f"{sign} {table.against} (two-sided t-test on a leave-one-speaker-out jackknife plus seed variance, "
            f"Holm-adjusted within each column, p < {LEVEL})."
        )
    untested: dict[str, list[str]] = {}
    for column in table.columns:
        if column.untested:
            untested.setdefault(column.untested, []).append(column.task or "the mean")
    notes += [
        f"Not tested on {listed(list(dict.fromkeys(tasks)))}: {why}." for why, tasks in untested.items()
    ]
    if format != "csv" and any(len(column.cells) < len(table.entries) for column in table.columns):
        notes.append("A dash means that the system has no score there.")
    return notes


def _data_notes(table: PaperTable) -> list[str]:
    """What the figures were measured on. A fact that holds for every task is said once."""
    facts: dict[str, list[str]] = {}
    for task in table.tasks:
        own = []
        if task.split != WHOLE_CORPUS:
            own.append(f"Scored on split {task.split}{{}}.")
        if task.name in table.parts:
            own.append(f"Each team's final entry, on the {table.parts[task.name]} part{{}}.")
        if task.folds:
            own.append(
                "Scores are means over folds{}."
                if task.over_folds == "mean"
                else "Predictions are pooled over folds{}."
            )
        if task.synthetic:
            own.append("The data are synthetic{}, so the figures say nothing about real speech.")
        if task.shares_speakers:
            own.append(f"Shared speakers{{}}: {SHARED_SPEAKERS}.")
        for fact in own:
            facts.setdefault(fact, []).append(task.heading or task.name)
    return [
        fact.replace("{}", "" if len(tasks) == len(table.tasks) else f" for {listed(tasks)}")
        for fact, tasks in facts.items()
    ]
