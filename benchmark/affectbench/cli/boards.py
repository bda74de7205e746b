"""`board`, `compare` and `breakdown`."""

from pathlib import Path
from typing import Any

import click

import affectbench
from affectbench.cli.options import (
    condition_option,
    format_option,
    labels_option,
    metric_option,
    prediction_column_option,
    speakers_option,
    split_option,
)
from affectbench.cli.printing import show

part_option = click.option(
    "--part",
    type=click.Choice(["public", "private", "all"]),
    help="Which speakers of a challenge to score. Default: public until the close, and then private. "
    '"all" shows every entry on the whole split.',
)


@click.command()
@click.argument("task")
@split_option
@metric_option
@condition_option
@part_option
@format_option
@click.pass_obj
def board(workspace: Path, /, task: str, format: str, **options: Any) -> None:
    """Rank the entries of a task or a suite, with intervals and rank ranges."""
    from affectbench.output.board_sheets import board_sheets

    result = affectbench.board(task, workspace=workspace, **options)
    show(format, result, *board_sheets(result, format))


@click.command()
@click.argument("task")
@click.argument("a")
@click.argument("b")
@labels_option
@speakers_option
@prediction_column_option
@split_option
@metric_option
@click.option(
    "--method",
    type=click.Choice(["speakers-and-seeds", "seeds"]),
    default="speakers-and-seeds",
    show_default=True,
    help='The default asks whether a lead would hold for new speakers. "seeds" is a paired t-test over seeds, '
    "which says nothing about other speakers.",
)
@condition_option
@part_option
@format_option
@click.pass_obj
def compare(workspace: Path, /, task: str, a: str, b: str, format: str, **options: Any) -> None:
    """Tell whether A is really better than B.

    A and B are the names of two stored entries. They can also be two prediction files, or two folders with a
    file for each seed. Files are compared without being stored.
    """
    from affectbench.output.analysis_sheets import comparison_sheets

    result = affectbench.compare(task, a, b, workspace=workspace, **options)
    show(format, result, *comparison_sheets(result, format))


@click.command()
@click.argument("task")
@click.argument("entries", metavar="[ENTRY]...", nargs=-1)
@click.option(
    "--by",
    default="target",
    help="How to group the clips: class or target (the default), speaker, fold, clip, or a column of the corpus "
    "such as gender. Use confusion for a confusion matrix.",
)
@split_option
@metric_option
@condition_option
@format_option
@click.pass_obj
def breakdown(
    workspace: Path,
    /,
    task: str,
    entries: tuple[str, ...],
    by: str,
    metric: str | None,
    format: str,
    **options: Any,
) -> None:
    """Show scores by class or group, and test the gaps between groups such as women and men.

    Without ENTRY, it shows every entry on the board. --by clip lists the clips that the entries find hardest.
    """
    from affectbench.output.analysis_sheets import breakdown_sheets, confusion_sheet

    if by.lower() != "confusion":
        result = affectbench.breakdown(task, *entries, by=by, metric=metric, workspace=workspace, **options)
        show(format, result, *breakdown_sheets(result, format))
        return
    if not entries:
        raise click.UsageError("Name the entry whose confusion matrix you want.")
    if format == "csv" and len(entries) > 1:
        raise click.UsageError("A CSV file holds one confusion matrix, so name one entry.")
    matrices = [affectbench.confusion(task, entry, workspace=workspace, **options) for entry in entries]
    show(format, matrices, *map(confusion_sheet, matrices))
