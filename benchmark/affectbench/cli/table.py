"""`table`: the main table of a paper."""

from pathlib import Path
from typing import Any

import click

import affectbench
from affectbench.cli.boards import part_option
from affectbench.cli.options import condition_option, format_option, split_option
from affectbench.cli.printing import show, tell


@click.command()
@click.argument("tasks", metavar="TASK...", nargs=-1, required=True)
@click.option(
    "--entry",
    "entries",
    metavar="NAME",
    multiple=True,
    help="An entry to show as a row. Repeat it for more rows, in your order. Default: every entry that has a "
    "score on all the tasks, the best first.",
)
@click.option(
    "--metrics",
    metavar="NAMES",
    multiple=True,
    help="The metrics to show, such as uar,wa. Default: each task's own.",
)
@click.option(
    "--against", metavar="NAME", help="Put a star on each score that differs significantly from this entry's."
)
@split_option
@condition_option
@part_option
@format_option
@click.pass_obj
def table(workspace: Path, /, tasks: tuple[str, ...], format: str, **options: Any) -> None:
    """Make a table for a paper, with a row for each entry and a column for each task.

    TASK can also be a suite. Several tasks get a column for their mean. With --format latex, the table fits a
    paper with one or two columns.
    """
    from affectbench.output.paper_sheet import paper_sheet

    result = affectbench.table(*tasks, workspace=workspace, **options)
    for problem in result.problems:
        tell(f"warning: {problem}")
    show(format, result, paper_sheet(result, format))
