"""check, score and submit."""

from pathlib import Path
from typing import Any

import click

import affectbench
from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import Refused
from affectbench.cli.options import (
    condition_option,
    format_option,
    labels_option,
    metric_option,
    prediction_column_option,
    speakers_option,
)
from affectbench.cli.printing import show, tell

files_argument = click.argument("files", metavar="FILE...", nargs=-1, required=True)
own_split_option = click.option(
    "--split", help="Such as val or test. Default: the split that the clips belong to."
)
server_option = click.option(
    "--server", metavar="URL", help="Send the files to a challenge, with the token in $AFFECTBENCH_TOKEN."
)


@click.command()
@click.argument("task")
@files_argument
@labels_option
@own_split_option
@prediction_column_option
@server_option
@format_option
@click.pass_obj
def check(
    workspace: Path, /, task: str, files: tuple[str, ...], server: str | None, format: str, **options: Any
) -> None:
    """Tell whether prediction files are valid, without revealing a score."""
    from affectbench.output.entry_sheets import check_sheet

    if server is None:
        found = affectbench.check(task, files, workspace=workspace, **options)
    elif options.pop("labels") or options.pop("columns"):
        raise click.UsageError("Neither --labels nor --column goes with --server.")
    else:
        found = affectbench.Client(server).check(task, files, **options)
    show(format, found, check_sheet(found))


@click.command()
@click.argument("task")
@files_argument
@labels_option
@speakers_option
@own_split_option
@metric_option
@prediction_column_option
@format_option
@click.pass_obj
def score(workspace: Path, /, task: str, files: tuple[str, ...], format: str, **options: Any) -> None:
    """Score prediction files, storing nothing.

    Give one file for each seed. If each fold has its own file, name them like fold3-seed1.csv. You can also
    give the folder that holds the files.
    """
    from affectbench.output.entry_sheets import score_sheets

    result = affectbench.score(task, files, workspace=workspace, **options)
    show(format, result, *score_sheets([result]))


@click.command()
@click.argument("task")
@files_argument
@click.option("--name", required=True, help="The entry's name, of up to 500 characters.")
@click.option("--description", help='How the predictions were made. "" clears a stored description.')
@click.option(
    "--trained-on",
    multiple=True,
    metavar="CORPUS",
    help="A corpus that your pretrained model was trained on. The board marks the entry if that corpus is "
    'the scored one. "" clears the list.',
)
@own_split_option
@prediction_column_option
@condition_option
@click.option("--replace", is_flag=True, help="Replace an entry that has this name. It can be restored.")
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

    Give one file for each seed. If each fold has its own file, name them like fold3-seed1.csv. You can also
    give the folder that holds the files.
    """
    options["trained_on"] = options["trained_on"] or None
    if server is not None:
        _submit_to(server, task, files, name, format, options)
        return
    from affectbench.output.entry_sheets import score_sheets

    try:
        result = affectbench.submit(task, files, name, workspace=workspace, **options)
    except Refused as refusal:
        refusal.add_note("Nothing was stored.")
        raise
    tell(result.message)
    show(format, result, *score_sheets([result]))


def _submit_to(
    server: str, task: str, files: tuple[str, ...], name: str, format: str, options: dict[str, Any]
) -> None:
    from affectbench.http.client import Unanswered
    from affectbench.output.challenge_sheets import receipt_text
    from affectbench.output.entry_sheets import score_sheets

    if options.pop("replace") or options.pop("condition") != CLEAN:
        raise click.UsageError("A challenge takes neither --replace nor --condition.")
    if options.pop("columns"):
        raise click.UsageError("--column does not go with --server. Rename the columns in the files.")
    try:
        receipt = affectbench.Client(server).submit(task, files, name, **options)
    except Refused as refusal:
        if not isinstance(refusal, Unanswered):
            refusal.add_note("Nothing was stored, and no try was used.")
        raise
    tell(receipt_text(receipt))
    show(format, receipt, *score_sheets([receipt.score]))
