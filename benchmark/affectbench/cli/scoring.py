"""check, score and submit."""

from pathlib import Path
from typing import Any

import click

from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import Refused
from affectbench.cli.output import condition_option, format_option, labels_option, show, speakers_option

files_argument = click.argument("files", metavar="FILE...", nargs=-1, required=True)
own_split_option = click.option(
    "--split", help="val, test, test1, ... Default: the one that the ids belong to."
)
server_option = click.option(
    "--server", metavar="URL", help="Send the files to a challenge, with the token in $AFFECTBENCH_TOKEN."
)


@click.command()
@click.argument("task")
@files_argument
@labels_option
@own_split_option
@server_option
@format_option
@click.pass_obj
def check(
    workspace: Path, /, task: str, files: tuple[str, ...], server: str | None, format: str, **options: Any
) -> None:
    """Tell whether prediction files are valid, without revealing a score."""
    from affectbench.actions.entries import checking
    from affectbench.output.sheets import Sheet

    if server is None:
        found = checking.check(task, files, workspace=workspace, **options)
    elif options.pop("labels"):
        raise click.UsageError("--labels does not go with --server.")
    else:
        from affectbench.http.client import Client

        found = Client(server).check(task, files, **options)
    rows = [(file, found.task, found.split, found.clips, "valid") for file in found.files]
    show(format, {**vars(found), "valid": True}, Sheet(["File", "Task", "Split", "Clips", "Result"], rows))


@click.command()
@click.argument("task")
@files_argument
@labels_option
@speakers_option
@own_split_option
@format_option
@click.pass_obj
def score(workspace: Path, /, task: str, files: tuple[str, ...], format: str, **options: Any) -> None:
    """Score prediction files, storing nothing.

    Each file is one seed, and a folder stands for the tables in it.
    """
    from affectbench.actions.entries import checking
    from affectbench.output.board_sheets import score_sheets

    result = checking.score(task, files, workspace=workspace, **options)
    show(format, result.as_json(), *score_sheets([result]))


@click.command()
@click.argument("task")
@files_argument
@click.option("--name", required=True, help="The entry's name: any printable text.")
@click.option("--description", help='How the predictions were made. "" clears a stored description.')
@click.option(
    "--trained-on",
    multiple=True,
    metavar="CORPUS",
    help='A corpus that a pretrained model in it saw. "" clears them.',
)
@own_split_option
@condition_option
@click.option("--replace", is_flag=True, help="Replace other predictions of this name. They can be restored.")
@server_option
@format_option
@click.pass_obj
def submit(
    workspace: Path,
    /,
    task: str,
    files: tuple[str, ...],
    name: str,
    server: str | None,
    format: str,
    **options: Any,
) -> None:
    """Score prediction files and store them as one entry.

    Each file is one seed, and a folder stands for the tables in it.
    """
    options["trained_on"] = options["trained_on"] or None
    if server is not None:
        _submit_to(server, task, files, name, format, options)
        return
    from affectbench.actions.entries import submitting
    from affectbench.base.wording import printable
    from affectbench.output.board_sheets import score_sheets

    try:
        result = submitting.submit(task, files, name, workspace=workspace, **options)
    except Refused as refusal:
        refusal.add_note("Nothing was stored.")
        raise
    click.echo(printable(result.message), err=True)
    show(format, result.as_json(), *score_sheets([result]))


def _submit_to(
    server: str, task: str, files: tuple[str, ...], name: str, format: str, options: dict[str, Any]
) -> None:
    from affectbench.base.wording import printable
    from affectbench.http.client import Client, Unanswered
    from affectbench.output.board_sheets import score_sheets
    from affectbench.output.challenge_sheets import receipt_text

    if options.pop("replace") or options.pop("condition") != CLEAN:
        raise click.UsageError("A challenge takes neither --replace nor --condition.")
    try:
        receipt = Client(server).submit(task, files, name, **options)
    except Refused as refusal:
        if not isinstance(refusal, Unanswered):
            refusal.add_note("Nothing was stored, and no try was used.")
        raise
    click.echo(printable(receipt_text(receipt)), err=True)
    show(format, receipt.as_json(), *score_sheets([receipt.score]))
