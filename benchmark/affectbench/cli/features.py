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


@click.command()
@click.argument("corpus")
@click.option("--features", required=True, metavar="SPEC", help="An extractor, or several joined by +.")
@click.option("--out", type=_FILE, help='An .npz file for "ids" and "features", one pooled row per clip.')
@click.option("--transcripts", type=_FILE, help="A .csv file for what the words extractor heard.")
@click.option("--split", help="Only this split's clips. Default: all.")
@click.option(
    "--frames", is_flag=True, help="Keep every frame, for a head that needs them, not just the mean."
)
@click.option("--condition", default=CLEAN, show_default=True, help="Distort the audio first: snr10, ...")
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
    """Delete the cached features of SPEC, or else all of them and the trained models. No entry is lost."""
    _show(format, affectbench.clear_cache(spec, workspace=workspace), "Freed")


def _show(format: str, table: "pd.DataFrame", total: str) -> None:
    from affectbench.output.feature_sheets import cache_sheet

    show(format, table.to_dict("records"), cache_sheet(table, total))
