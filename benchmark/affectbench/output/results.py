"""Which sheets show each result of a Python call."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from pydantic import PydanticSchemaGenerationError

from affectbench.access.rules import Rules
from affectbench.actions.boards.breakdowns import Breakdown, Confusion
from affectbench.actions.boards.paper_table import PaperTable
from affectbench.actions.boards.ranking import Board
from affectbench.actions.boards.robustness import Robustness
from affectbench.actions.data.distorting import Distorted
from affectbench.actions.data.tasks import Description
from affectbench.actions.entries.browsing import Entry
from affectbench.actions.entries.checking import Checked
from affectbench.actions.entries.syncing import Synced
from affectbench.actions.hosting.receipts import Receipt, TaskStatus
from affectbench.actions.runs.extracting import Extracted
from affectbench.actions.runs.layer_scores import LayerScores
from affectbench.actions.runs.planning import Step
from affectbench.actions.runs.recipes import Reproduction
from affectbench.actions.runs.running import SubmissionFiles
from affectbench.base.errors import Refused, unknown
from affectbench.base.json_values import to_json
from affectbench.corpora.report import ImportReport
from affectbench.output import formats
from affectbench.output.analysis_sheets import (
    breakdown_sheets,
    comparison_sheets,
    confusion_sheet,
    robustness_sheet,
)
from affectbench.output.board_sheets import board_sheets
from affectbench.output.challenge_sheets import rules_sheet, status_sheets
from affectbench.output.corpus_sheets import distorted_sheet, import_sheets
from affectbench.output.entry_sheets import check_sheet, entry_sheets, score_sheets, sync_sheet
from affectbench.output.layer_sheets import layers_sheet
from affectbench.output.paper_sheet import paper_sheet
from affectbench.output.run_sheets import plan_sheet, recipe_sheets, result_sheets
from affectbench.output.sheets import Sheet
from affectbench.output.task_sheets import task_sheets
from affectbench.scoring.scores import Score
from affectbench.scoring.verdicts import Comparison

FORMATS = ("table", "json", "csv", "markdown", "latex", "html")

_ALONE: dict[type, Callable[[Any, str], Sequence[Sheet]]] = {
    Board: board_sheets,
    Breakdown: breakdown_sheets,
    Checked: lambda result, _: [check_sheet(result)],
    Comparison: comparison_sheets,
    Confusion: lambda result, _: [confusion_sheet(result)],
    Description: lambda result, _: task_sheets(result),
    Distorted: lambda result, _: [distorted_sheet(result)],
    Entry: lambda result, _: entry_sheets(result),
    Extracted: lambda result, _: [Sheet(["Clips", "Features"], [(len(result.ids), result.dim)])],
    ImportReport: lambda result, _: import_sheets(result),
    LayerScores: lambda result, _: [layers_sheet(result)],
    PaperTable: lambda result, format: [paper_sheet(result, format)],
    Receipt: lambda result, _: score_sheets([result.score]),
    Reproduction: lambda result, _: recipe_sheets(result),
    Robustness: lambda result, _: [robustness_sheet(result)],
    Rules: lambda result, _: [rules_sheet(result)],
}
_AS_ROWS: dict[tuple[type, ...], Callable[[Sequence[Any]], Sequence[Sheet]]] = {
    (Score, SubmissionFiles): result_sheets,
    (Step,): lambda results: [plan_sheet(results)],
    (Synced,): lambda results: [sync_sheet(results)],
    (TaskStatus,): status_sheets,
}
"""The results of which a list makes one table."""


def render(result: object, format: str = "table") -> str:
    """The result of a call, or a list of results, as its command prints it.

    `format` is table, json, csv, markdown, latex or html.
    """
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    results = result if isinstance(result, list) else [result]
    sheets = _sheets(results, format)
    if format == "json":
        try:
            return json.dumps(result, indent=2, allow_nan=False, default=to_json) + "\n"
        except PydanticSchemaGenerationError:
            raise Refused(f"a {type(results[0]).__name__} has no JSON form. Use csv.") from None
    return formats.render(sheets, format) if sheets else ""


def _sheets(results: Sequence[object], format: str) -> Sequence[Sheet]:
    for kinds, together in _AS_ROWS.items():
        if all(isinstance(result, kinds) for result in results):
            return together(results)
    sheets: list[Sheet] = []
    for result in results:
        if type(result) not in _ALONE:
            raise Refused(
                f"render takes the result of an affectbench call, and not a {type(result).__name__}"
            )
        sheets += _ALONE[type(result)](result, format)
    return sheets
