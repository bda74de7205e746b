"""Each layer's score, as a sheet."""

from typing import TYPE_CHECKING

from affectbench.base.json_values import with_none
from affectbench.output.labels import heading, metric_label
from affectbench.output.sheets import Sheet
from affectbench.scoring.verdicts import OPTIMISTIC, SHARED_SPEAKERS_NOTE

if TYPE_CHECKING:
    from affectbench.actions.runs.layer_scores import LayerScores


def layers_sheet(result: "LayerScores") -> Sheet:
    columns = ["Layer", metric_label(result.metric), "Low", "High"]
    rows = with_none(result.table).to_numpy().tolist()
    if result.synthetic:
        columns, rows = [*columns, "Data"], [[*row, "synthetic"] for row in rows]
    if result.table["low"].isna().all():
        intervals = "There are too few speakers for intervals."
    else:
        intervals = "Low and high are the ends of 95% intervals."
    notes = [intervals, *layer_notes(result)]
    return Sheet(columns, rows, layers_title(result), notes, bold_rows=frozenset({result.best}))


def layers_title(result: "LayerScores") -> str:
    where = heading(result.task, result.split, result.synthetic)
    return f"{metric_label(result.metric)} of each layer of {result.features}/{result.head}: {where}"


def layer_notes(result: "LayerScores") -> list[str]:
    notes = [
        f"Layer {result.best} scores best, but picking it on the scored clips makes its score too optimistic. "
        "For a result to report, run with layer=best."
    ]
    if result.contaminated:
        notes.append("The encoder was trained on a corpus that is scored here.")
    if result.optimistic:
        notes.append(OPTIMISTIC)
    if result.shares_speakers:
        notes.append(SHARED_SPEAKERS_NOTE)
    return notes
