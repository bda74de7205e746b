"""`data`: importing, fetching, listing and distorting corpora."""

from pathlib import Path
from typing import Any

import click

import affectbench
from affectbench.cli.options import format_option
from affectbench.cli.printing import show, tell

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

    CORPUS is one that "data list" shows, and PATH its folder. Labels alone are enough to score.

    For your own corpus, CORPUS is "table" and PATH a table with the columns id, audio, speaker and split,
    each optional, and your labels.

    \b
      affectbench data import emodb ~/corpora/emodb
      affectbench data import table clips.csv --name calls
    """
    if corpus.lower() != "table":
        if name or audio or open:
            raise click.UsageError('--name, --audio and --open go with "data import table" alone.')
        report = affectbench.import_corpus(
            corpus, path, speakers=speakers, replace=replace, workspace=workspace
        )
    elif name is None:
        raise click.UsageError('"data import table" needs --name.')
    else:
        report = affectbench.import_table(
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

    "data list" names the corpora that can be fetched, and their licences.
    """
    _show_report(affectbench.fetch_corpus(corpus, url=url, replace=replace, workspace=workspace), format)


@data.command("list")
@format_option
@click.pass_obj
def list_(workspace: Path, format: str) -> None:
    """List the built-in corpora and the imported ones."""
    from affectbench.output.corpus_sheets import corpora_sheet

    corpora = affectbench.list_corpora(workspace=workspace)
    show(format, corpora.to_dict("records"), corpora_sheet(corpora))


@data.command()
@click.argument("corpus")
@click.option("--condition", required=True, help="Such as snr10, reverb or reverb-snr10.")
@click.option("--out", required=True, type=_PATH, metavar="DIR", help="The folder for the WAV files.")
@click.option("--split", help="Only the clips of this split.")
@click.option("--noises", type=_PATH, metavar="DIR", help="Your noise recordings, for the generated ones.")
@click.option("--rooms", type=_PATH, metavar="DIR", help="Your room responses, for the generated ones.")
@format_option
@click.pass_obj
def distort(workspace: Path, /, format: str, **options: Any) -> None:
    """Write a corpus under noise or reverberation, as "run" hears it."""
    from affectbench.output.corpus_sheets import distorted_sheet

    done = affectbench.distort_corpus(workspace=workspace, **options)
    show(format, {**vars(done), "folder": str(done.folder)}, distorted_sheet(done))


def _show_report(report: "affectbench.ImportReport", format: str) -> None:
    from affectbench.output.corpus_sheets import import_sheets

    show(format, report.as_json(), *import_sheets(report))
    for line in report.next_step:
        tell(line)
