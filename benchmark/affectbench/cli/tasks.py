"""`tasks`: listing and describing them."""

from pathlib import Path

import click

import affectbench
from affectbench.cli.options import format_option, split_option
from affectbench.cli.printing import show


@click.command()
@click.argument("task", required=False)
@click.option("--template", is_flag=True, help="Print a CSV file with every clip's id, for you to fill in.")
@split_option
@format_option
@click.pass_obj
def tasks(workspace: Path, task: str | None, template: bool, split: str | None, format: str) -> None:
    """List the tasks, or describe one task and its prediction files."""
    from affectbench.output.task_sheets import task_sheets, tasks_sheet
    from affectbench.tables.writing import csv_bytes

    if task is None:
        if template:
            raise click.UsageError("--template needs a TASK.")
        table = affectbench.list_tasks(workspace=workspace)
        show(format, table.to_dict("records"), tasks_sheet(table))
    elif template:
        blank = affectbench.template(task, split=split, workspace=workspace)
        click.echo(csv_bytes(blank), nl=False)
    else:
        found = affectbench.describe_task(task, workspace=workspace)
        show(format, found, *task_sheets(found))
