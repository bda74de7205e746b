"""`data`: importing, fetching, listing and distorting corpora."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from affectbench.cli.output import format_option, show

if TYPE_CHECKING:
    from affectbench.corpora.report import ImportReport

_PATH = click.Path(path_type=Path)
_replace_option = click.option(
    "--replace", is_flag=True, help="Allow changed clips or splits, and lost labels or audio paths."
)


@click.group()
def data() -> None:
    """Import, fetch, list and distort corpora."""


@data.command("import")
@click.argument("corpus")
@click.argument("path", type=_PATH)
@click.option("--speakers", type=_PATH, metavar="FILE", help="A table of clip and speaker.")
@click.option("--name", help="table: what to call the corpus.")
@click.option(
    "--audio", type=_PATH, metavar="DIR", help="table: where relative paths start. Default: its folder."
)
@click.option("--open", is_flag=True, help="table: visitors may see per-clip labels.")
@_replace_option
@format_option
@click.pass_obj
def import_(
    workspace: Path,
    corpus: str,
    path: Path,
    speakers: Path | None,
    name: str | None,
    audio: Path | None,
    open: bool,
    replace: bool,
    format: str,
) -> None:
    """Import a corpus. Its audio stays where it is.

    CORPUS is hume-vb, msp-podcast, hi-kia, emodb or emogator, and PATH its folder. Labels alone are enough
    to score.

    For your own corpus, CORPUS is "table" and PATH a table with the columns id, audio, speaker and split,
    each optional, and your labels.

    \b
      affectbench data import emodb ~/corpora/emodb
      affectbench data import table clips.csv --name calls
    """
    from affectbench.actions.data.importing import import_corpus, import_table

    if corpus.lower() != "table":
        if name or audio or open:
            raise click.UsageError('--name, --audio and --open go with "data import table" alone.')
        report = import_corpus(corpus, path, speakers=speakers, replace=replace, workspace=workspace)
    elif name is None:
        raise click.UsageError('"data import table" needs --name.')
    else:
        report = import_table(
            path, name, speakers=speakers, audio=audio, open=open, replace=replace, workspace=workspace
        )
    _show_report(report, format)


@data.command()
@click.argument("corpus")
@click.option("--url", help="A mirror of the corpus's .tar.gz archive.")
@_replace_option
@format_option
@click.pass_obj
def fetch(workspace: Path, corpus: str, url: str | None, replace: bool, format: str) -> None:
    """Download an open corpus into the workspace, and import it.

    CORPUS is hi-kia (CC BY 4.0, about 750 MB) or emogator (Apache-2.0).
    """
    from affectbench.actions.data.importing import fetch_corpus

    _show_report(fetch_corpus(corpus, url=url, replace=replace, workspace=workspace), format)


@data.command("list")
@format_option
@click.pass_obj
def list_(workspace: Path, format: str) -> None:
    """List the built-in corpora and the imported ones."""
    from affectbench.actions.data.importing import list_corpora
    from affectbench.output.sheets import Sheet

    corpora = list_corpora(workspace=workspace).to_dict("records")
    rows = [
        [
            row["corpus"] + " (synthetic)" * row["synthetic"],
            *(row[key] if row["clips"] else None for key in ("clips", "audio", "speakers")),
            "open" if row["open"] else "private",
            row["licence"],
            ", ".join(row["tasks"]),
        ]
        for row in corpora
    ]
    fetchable = " and ".join(row["corpus"] for row in corpora if row["fetchable"])
    note = f'One without clips is not imported: see "data import", or "data fetch" for {fetchable}.'
    columns = ["corpus", "clips", "audio", "speakers", "labels", "licence", "tasks"]
    show(format, corpora, Sheet(columns, rows, notes=[note]))


@data.command()
@click.argument("corpus")
@click.option("--condition", required=True, help="snr20, snr10, snr0, reverb or reverb-snr10.")
@click.option("--out", required=True, type=_PATH, metavar="DIR", help="The folder for the WAV files.")
@click.option("--split", help="Only the clips of this split.")
@click.option("--noises", type=_PATH, metavar="DIR", help="Your noise recordings, for the generated ones.")
@click.option("--rooms", type=_PATH, metavar="DIR", help="Your room responses, for the generated ones.")
@format_option
@click.pass_obj
def distort(
    workspace: Path,
    corpus: str,
    condition: str,
    out: Path,
    split: str | None,
    noises: Path | None,
    rooms: Path | None,
    format: str,
) -> None:
    """Write a corpus under noise or reverberation, as "run" hears it."""
    from affectbench.actions.data.distorting import distort_corpus
    from affectbench.output.sheets import Cell, Sheet

    done = distort_corpus(
        corpus, condition, out, split=split, noises=noises, rooms=rooms, workspace=workspace
    )
    row: list[Cell] = [
        done.corpus + " (synthetic)" * done.synthetic,
        done.condition,
        done.clips,
        str(done.folder),
    ]
    note = f"Submit predictions for these files with --condition {done.condition}"
    sheet = Sheet(["corpus", "condition", "clips", "folder"], [row], notes=[note])
    show(format, {**vars(done), "folder": str(done.folder)}, sheet)


def _show_report(report: "ImportReport", format: str) -> None:
    from affectbench.base.wording import printable
    from affectbench.output.corpus_sheets import import_sheets

    show(format, report.as_json(), *import_sheets(report))
    for line in report.next_step:
        click.echo(printable(line), err=True)
