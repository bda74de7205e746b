"""entries: list, show, describe, withdraw, restore, combine, export and sync."""

from pathlib import Path
from typing import Any

import click

import affectbench
from affectbench.base.errors import Refused
from affectbench.base.wording import count
from affectbench.cli.options import condition_option, format_option, split_option
from affectbench.cli.printing import records, show, tell


@click.group()
def entries() -> None:
    """Look at, change and share the stored entries."""


@entries.command("list")
@click.argument("task", required=False)
@format_option
@click.pass_obj
def list_(workspace: Path, task: str | None, format: str) -> None:
    """List the stored entries."""
    from affectbench.output.entry_sheets import entries_sheet

    table = affectbench.list_entries(task, workspace=workspace)
    show(format, records(table), entries_sheet(table))


@entries.command("show")
@click.argument("task")
@click.argument("name")
@split_option
@condition_option
@format_option
@click.pass_obj
def show_(workspace: Path, /, task: str, name: str, format: str, **options: Any) -> None:
    """Show an entry's scores and how it was made."""
    from affectbench.base.json_values import to_json
    from affectbench.output.entry_sheets import entry_sheets

    found = affectbench.entry(task, name, workspace=workspace, **options)
    origin = found.origin.details()
    value = {**to_json(found.score), "seeds": found.seeds, "marks": found.marks, "origin": origin}
    show(format, value, *entry_sheets(found))


@entries.command()
@click.argument("task")
@click.argument("name")
@click.argument("description")
@split_option
@click.pass_obj
def describe(workspace: Path, task: str, name: str, description: str, split: str | None) -> None:
    """Set an entry's description. An empty one ("") clears it."""
    tell(affectbench.describe_entry(task, name, description, split=split, workspace=workspace))


@entries.command()
@click.argument("task")
@click.argument("name")
@split_option
@click.pass_obj
def withdraw(workspace: Path, task: str, name: str, split: str | None) -> None:
    """Take an entry off its board. Its predictions are kept."""
    affectbench.withdraw(task, name, split=split, workspace=workspace)
    tell(f'Withdrew "{name}". To undo this, use "entries restore".')


@entries.command()
@click.argument("task")
@click.argument("name")
@click.option(
    "--as",
    "as_name",
    metavar="NAME",
    help="Restore it under this name. An entry that has the name is withdrawn.",
)
@split_option
@click.pass_obj
def restore(workspace: Path, task: str, name: str, as_name: str | None, split: str | None) -> None:
    """Put a withdrawn or replaced entry back on its board.

    For a team's entry, write TEAM/NAME.
    """
    click.echo(affectbench.restore(task, name, as_name=as_name, split=split, workspace=workspace), err=True)


@entries.command()
@click.argument("task")
@click.argument("members", metavar="ENTRY ENTRY...", nargs=-1, required=True)
@click.option("--name", required=True, help="The ensemble's name.")
@click.option("--description", help="What to say about the ensemble.")
@split_option
@click.option("--replace", is_flag=True, help="Replace an entry that has this name. It can be restored.")
@format_option
@click.pass_obj
def combine(workspace: Path, /, task: str, members: tuple[str, ...], format: str, **options: Any) -> None:
    """Store an ensemble of entries, on a task or a suite.

    Values and probabilities are averaged, seed by seed. If an entry has only classes, the entries vote, and a
    tie goes to the one that is named first.
    """
    from affectbench.output.entry_sheets import score_sheets

    results = affectbench.combine(task, *members, workspace=workspace, **options)
    for message in dict.fromkeys(result.message for result in results):
        tell(message)
    show(format, results, *score_sheets(results))


@entries.command()
@click.argument("task", required=False)
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option(
    "--to",
    type=click.Path(file_okay=False),
    default="submissions",
    show_default=True,
    help="The folder to write to.",
)
@split_option
@click.pass_obj
def export(workspace: Path, task: str | None, names: tuple[str, ...], to: str, split: str | None) -> None:
    """Write entries as plain files, for "entries sync" to read.

    Without NAME, it writes all the entries of the task or suite. Without TASK, it writes those of every task.
    Your own task files go with them, and so does the source of your extractors and heads. Labels and audio
    do not.
    """
    for folder in affectbench.export_entries(task, *names, to=to, split=split, workspace=workspace):
        click.echo(folder)


@entries.command()
@click.argument("folder", required=False, type=click.Path(file_okay=False))
@click.option(
    "--replace", is_flag=True, help="Where the folder differs from what is stored, take the folder's version."
)
@format_option
@click.pass_obj
def sync(workspace: Path, folder: str | None, replace: bool, format: str) -> None:
    """Store the exported entries and tasks in FOLDER.

    Without FOLDER, it reads ./submissions if that exists, and otherwise the bundled baselines. It skips an
    entry whose corpus is not imported, and a withdrawn entry stays withdrawn.
    """
    from affectbench.output.entry_sheets import sync_sheet

    results = affectbench.sync_entries(folder, replace=replace, workspace=workspace)
    show(format, results, sync_sheet(results))
    if refused := [result.reason for result in results if result.outcome == "refused"]:
        raise Refused(
            f"{count(len(refused), 'entry or task', 'entries or tasks')} could not be stored", refused
        )
