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
    help="In a challenge's phase. Default: public, and private once it closes. all is every entry, on all clips.",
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
    help="seeds is the A-VB paper's paired t-test, which asks only about these very clips.",
)
@condition_option
@part_option
@format_option
@click.pass_obj
def compare(workspace: Path, /, task: str, a: str, b: str, format: str, **options: Any) -> None:
    """Tell whether A is really better than B.

    A and B are names of entries, or else prediction files or folders of seeds, which are not stored.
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
    help="target or class (the default), clip, speaker, fold, a manifest column such as gender, or confusion.",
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
    """Show where scores come from, and whether groups such as women and men score differently.

    Without ENTRY, it takes every entry on the board. --by clip lists the clips that they find hardest.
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
