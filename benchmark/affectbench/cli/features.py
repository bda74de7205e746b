"""`extract` and `cache`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import affectbench
from affectbench.base.condition_keys import CLEAN
from affectbench.cli.options import device_option, format_option, scheduler_option
from affectbench.cli.printing import show

if TYPE_CHECKING:
    import pandas as pd

_FILE = click.Path(dir_okay=False, path_type=Path)
_EXTRACTOR_SETTINGS = """"affectbench plugins list" shows all extractors. These have settings:

\b
logmel       bands=64
hf           model=ID_OR_FOLDER, layer=none (or a number, best or all),
             precision=fp32 (or bf16), padding=true (for Whisper),
             vad=false (true adds audEERING's arousal, dominance and valence).
             Named encoders, such as w2v2-base, have the same settings.
words        asr=whisper-base (or any CTC or Whisper model), language=en
             (none guesses it), bert=google-bert/bert-base-uncased, layer=none
classifier   model=ID_OR_FOLDER, names=A/B (new names for its labels),
             trained_on=A/B (corpora that its model card does not list)
hear         module=NAME, weights=PATH, embedding=scene (or timestamp)
precomputed  path=PATH

Put a path with a comma or a plus sign in double quotes: 'precomputed,path="a+b.npz"'.
"""


@click.command(epilog=_EXTRACTOR_SETTINGS)
@click.argument("corpus")
@click.option("--features", required=True, metavar="SPEC", help="An extractor, or several joined by +.")
@click.option(
    "--out",
    type=_FILE,
    help='Write an .npz file with the arrays "ids" and "features", one row for each clip.',
)
@click.option(
    "--transcripts", type=_FILE, help="Write the transcripts of the words extractor to a .csv file."
)
@click.option("--split", help="Extract only this split's clips. Default: all.")
@click.option(
    "--frames", is_flag=True, help="Keep every frame instead of the mean, as tc-gru and fusion need."
)
@click.option(
    "--condition", default=CLEAN, show_default=True, help="Distort the audio first, for example with snr10."
)
@device_option
@scheduler_option
@format_option
@click.pass_obj
def extract(
    workspace: Path,
    /,
    corpus: str,
    features: str,
    out: Path | None,
    transcripts: Path | None,
    frames: bool,
    format: str,
    **options: Any,
) -> None:
    """Extract an imported corpus's features into the cache."""
    from affectbench.output.sheets import Sheet

    if transcripts:
        affectbench.transcribe(corpus, features, out=transcripts, workspace=workspace, **options)
    done = affectbench.extract(corpus, features, frames=frames, out=out, workspace=workspace, **options)
    facts: dict[str, Any] = {"corpus": corpus, "features": features, "clips": len(done.ids), "dim": done.dim}
    notes = [f"Wrote {path}" for path in (out, transcripts) if path]
    show(format, facts, Sheet(list(facts), [list(facts.values())], notes=notes))


@click.group(invoke_without_command=True)
@format_option
@click.pass_context
def cache(context: click.Context, format: str) -> None:
    """Show what the feature cache holds, or clear it."""
    if context.invoked_subcommand is None:
        _show(format, affectbench.cache_contents(workspace=context.obj), "The cache holds")


@cache.command()
@click.argument("spec", required=False)
@format_option
@click.pass_obj
def clear(workspace: Path, spec: str | None, format: str) -> None:
    """Delete cached features. No entry is lost.

    SPEC names one extractor. Without it, all features and all trained models are deleted.
    """
    _show(format, affectbench.clear_cache(spec, workspace=workspace), "Freed")


def _show(format: str, table: "pd.DataFrame", total: str) -> None:
    from affectbench.output.feature_sheets import cache_sheet

    show(format, table.to_dict("records"), cache_sheet(table, total))
