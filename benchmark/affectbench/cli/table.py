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
    help="A row. Repeat it for more, in their order. Default: those that have every task, the best first.",
)
@click.option("--metrics", metavar="NAMES", multiple=True, help="Such as uar,wa. Default: each task's own.")
@click.option(
    "--against", metavar="NAME", help="Star each score that differs significantly from this entry's."
)
@split_option
@condition_option
@part_option
@format_option
@click.pass_obj
def table(workspace: Path, /, tasks: tuple[str, ...], format: str, **options: Any) -> None:
    """Make a paper's table: systems by tasks, with the mean.

    A suite stands for its tasks. With --format latex, the table fits a paper of one column or two.
    """
    from affectbench.output.paper_sheet import paper_sheet

    result = affectbench.table(*tasks, workspace=workspace, **options)
    for problem in result.problems:
        tell(f"warning: {problem}")
    show(format, result, paper_sheet(result, format))
