"""`data`: importing, fetching, listing and distorting corpora."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import affectbench
from affectbench.cli.options import format_option
from affectbench.cli.printing import show, tell

if TYPE_CHECKING:
    import pandas as pd

_PATH = click.Path(path_type=Path)
_speakers_option = click.option(
    "--speakers", type=_PATH, metavar="FILE", help="A table with the columns clip and speaker."
)
_audio_option = click.option(
    "--audio", type=_PATH, metavar="DIR", help="Look for the recordings anywhere in this folder."
)
_replace_option = click.option(
    "--replace",
    is_flag=True,
    help="Import even if clips or splits change, or labels or audio paths are lost.",
)


@click.group()
def data() -> None:
    """Import, fetch, list and distort corpora."""


class _Kinds(click.Group):
    """Each kind of import is a command. Any other word names a built-in corpus."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        options = self._leading_options(args)
        words = args[len(options) :]
        if words and (kind := words[0].lower()) in self.commands:
            return kind, self.commands[kind], [*options, *words[1:]]
        if any(word.partition("=")[0] == "--name" for word in args):
            ctx.fail('--name is for your own corpus. After "data import", write table, folder or audformat.')
        return "", import_builtin, args

    def _leading_options(self, args: list[str]) -> list[str]:
        """The options that stand before the kind, with their values."""
        with_value = {
            name
            for command in self.commands.values()
            for option in command.params
            if isinstance(option, click.Option) and not option.is_flag
            for name in option.opts
        }
        end = 0
        while end < len(args) and args[end].startswith("-"):
            end += 2 if args[end] in with_value else 1
        return args[:end]


@data.group(
    "import",
    cls=_Kinds,
    subcommand_metavar="CORPUS PATH | COMMAND [ARGS]...",
    context_settings={"ignore_unknown_options": True},
)
def import_() -> None:
    """Import a corpus. Its audio stays where it is.

    CORPUS is a built-in corpus, and PATH is its folder or one label file. It takes --speakers and
    --replace, as the commands below do. Use those for your own corpus.

    \b
      affectbench data import emodb ~/corpora/emodb
      affectbench data import table clips.csv --name calls

    Files are found by name at any depth. To score, you need only the files that hold the labels:

    \b
      hume-vb      high_info.csv, two_info.csv, culture_info.csv or type_info.csv
                   (data_info.csv adds countries, and speakers if it has them)
      msp-podcast  labels_consensus.csv (Partitions.txt adds the unlabelled split test3)
      iemocap      SessionN/dialog/EmoEvaluation/*.txt
      meld         train_sent_emo.csv, dev_sent_emo.csv or test_sent_emo.csv
                   (keep each split's recordings in a folder with train, dev or test in its name)
      the others   the recordings, whose names hold the labels, or a list of those names
    """


@click.command()
@click.argument("corpus")
@click.argument("path", type=_PATH)
@_speakers_option
@_replace_option
@format_option
@click.pass_obj
def import_builtin(workspace: Path, /, format: str, **options: Any) -> None:
    """Import a built-in corpus from its folder. Labels alone are enough to score."""
    _show_report(affectbench.import_corpus(workspace=workspace, **options), format)


def _roles(_context: click.Context, _option: click.Parameter, pairs: Sequence[str]) -> dict[str, list[str]]:
    roles: dict[str, list[str]] = {}
    for pair in pairs:
        role, equals, name = pair.partition("=")
        if not equals:
            raise click.BadParameter(f'write "{pair}" as ROLE=NAME, such as label=mood.')
        roles.setdefault(role.strip().lower(), []).append(name)
    return roles


def _own_corpus_options(command: Callable[..., None]) -> Callable[..., None]:
    options: list[Callable[..., Any]] = [
        click.option("--name", required=True, help="What to call the corpus."),
        click.option(
            "--column",
            "columns",
            multiple=True,
            metavar="ROLE=NAME",
            callback=_roles,
            help="Give a column a role: id, audio, start, end, speaker, split, fold or label. "
            "Leave NAME empty to give the role to no column.",
        ),
        _speakers_option,
        click.option(
            "--shared-speakers", is_flag=True, help="Allow a speaker in two splits. The scores are marked."
        ),
        click.option("--open", is_flag=True, help="Let visitors of the leaderboard see each clip's label."),
        _replace_option,
        format_option,
        click.pass_obj,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@import_.command("table")
@click.argument("file", type=_PATH, nargs=-1, required=True)
@_audio_option
@_own_corpus_options
def import_table(workspace: Path, /, format: str, **options: Any) -> None:
    """Import a table with a row for each clip.

    If each split has its own file, such as train.csv, dev.csv and test.csv, give them all, or their folder.
    """
    _show_report(affectbench.import_table(workspace=workspace, **options), format)


@import_.command("folder")
@click.argument("folder", type=_PATH)
@click.option("--pattern", required=True, help="How each path ends, such as '{emotion}/{speaker}_*.wav'.")
@_own_corpus_options
def import_folder(workspace: Path, /, format: str, **options: Any) -> None:
    """Import recordings whose paths hold their labels.

    In the pattern, {NAME} is a column, {NAME:2} is a column that is two characters long, and * is text to
    ignore.
    """
    _show_report(affectbench.import_folder(workspace=workspace, **options), format)


@import_.command("audformat")
@click.argument("folder", type=_PATH)
@click.option(
    "--table",
    "tables",
    multiple=True,
    metavar="NAME",
    help="Take the clips and labels from this table. Repeat it for more.",
)
@_audio_option
@_own_corpus_options
def import_audformat(workspace: Path, /, format: str, **options: Any) -> None:
    """Import an audformat database from the folder of its db.yaml."""
    _show_report(affectbench.import_audformat(workspace=workspace, **options), format)


@import_.command("emobox")
@click.argument("checkout", type=_PATH)
@click.option("--corpus", required=True, metavar="NAME", help="A folder in CHECKOUT/data, such as emodb.")
@click.option("--audio", type=_PATH, metavar="DIR", help="The recordings. Default: CHECKOUT/downloads/NAME.")
@_speakers_option
@_replace_option
@format_option
@click.pass_obj
def import_emobox(workspace: Path, /, format: str, **options: Any) -> None:
    """Import EmoBox's folds and labels for one corpus.

    CHECKOUT is a copy of github.com/emo-box/EmoBox. Its lists alone are enough to score. The corpus and its
    task are called emobox-NAME.
    """
    _show_report(affectbench.import_emobox(workspace=workspace, **options), format)


@data.command()
@click.argument("corpus", metavar="CORPUS|SUITE")
@click.option("--url", help="A mirror of one corpus's .zip or .tar.gz archive.")
@_replace_option
@format_option
@click.pass_obj
def fetch(workspace: Path, corpus: str, url: str | None, replace: bool, format: str) -> None:
    """Download an open corpus into the workspace, and import it.

    "data list" names the corpora that can be fetched, and their licences. For a suite, such as multilingual,
    it fetches each corpus that the workspace lacks. If a download fails, run the command again.

    A download is verified against a known checksum, except for hi-kia (about 750 MB) and emogator, for which
    we know none.
    """
    from affectbench.actions.data.fetching import names_suite

    if not names_suite(corpus, workspace):
        _show_report(affectbench.fetch_corpus(corpus, url=url, replace=replace, workspace=workspace), format)
        return
    if url:
        raise click.UsageError("--url goes with one corpus, and not with a suite.")
    corpora = affectbench.fetch_suite(corpus, replace=replace, workspace=workspace)
    _show_corpora(format, corpora)


@data.command("list")
@format_option
@click.pass_obj
def list_(workspace: Path, format: str) -> None:
    """List the built-in corpora and the imported ones."""
    corpora = affectbench.list_corpora(workspace=workspace)
    _show_corpora(format, corpora)


@data.command()
@click.argument("corpus")
@click.option("--condition", required=True, help="Such as snr10, reverb or reverb-snr10.")
@click.option("--out", required=True, type=_PATH, metavar="DIR", help="The folder for the WAV files.")
@click.option("--split", help="Only the clips of this split.")
@click.option("--noises", type=_PATH, metavar="DIR", help="Use your noise recordings, not generated noise.")
@click.option("--rooms", type=_PATH, metavar="DIR", help="Use your room responses, not generated ones.")
@format_option
@click.pass_obj
def distort(workspace: Path, /, format: str, **options: Any) -> None:
    """Write a copy of a corpus with the same noise or reverberation that "run" adds."""
    from affectbench.output.corpus_sheets import distorted_sheet

    done = affectbench.distort_corpus(workspace=workspace, **options)
    show(format, done, distorted_sheet(done))


def _show_report(report: "affectbench.ImportReport", format: str) -> None:
    from affectbench.output.corpus_sheets import import_sheets

    show(format, report, *import_sheets(report))
    for line in report.next_step:
        tell(line)


def _show_corpora(format: str, corpora: "pd.DataFrame") -> None:
    """JSON has each corpus's tasks as a list."""
    from affectbench.output.corpus_sheets import corpora_sheet

    rows = corpora.to_dict("records")
    listed: list[Any] = [row | {"tasks": row["tasks"].split(", ") if row["tasks"] else []} for row in rows]
    show(format, listed, corpora_sheet(corpora))
