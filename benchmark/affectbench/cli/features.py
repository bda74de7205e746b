"""`extract` and `cache`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from affectbench.base.condition_keys import CLEAN
from affectbench.cli.output import format_option, show
from affectbench.cli.places import device_option, scheduler_option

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
    "--frames", is_flag=True, help="Keep every frame, as tc-gru and fusion need, not just the mean."
)
@click.option("--condition", default=CLEAN, show_default=True, help="Distort the audio first: snr10, ...")
@device_option
@scheduler_option
@format_option
@click.pass_obj
def extract(
    workspace: Path,
    corpus: str,
    features: str,
    out: Path | None,
    transcripts: Path | None,
    split: str | None,
    frames: bool,
    condition: str,
    device: str,
    scheduler: str | None,
    format: str,
) -> None:
    """Extract an imported corpus's features into the cache."""
    from functools import partial

    from affectbench.actions.runs import extracting
    from affectbench.output.sheets import Sheet

    if transcripts:
        transcribe = partial(
            extracting.transcribe, split=split, condition=condition, device=device, scheduler=scheduler
        )
        transcribe(corpus, features, out=transcripts, workspace=workspace)
    done = extracting.extract(
        corpus,
        features,
        split=split,
        frames=frames,
        condition=condition,
        out=out,
        device=device,
        scheduler=scheduler,
        workspace=workspace,
    )
    facts: dict[str, str | int] = {
        "corpus": corpus,
        "features": features,
        "clips": len(done.ids),
        "dim": done.dim,
    }
    notes = [f"Wrote {path}" for path in (out, transcripts) if path]
    show(format, facts, Sheet(list(facts), [list(facts.values())], notes=notes))


@click.group(invoke_without_command=True)
@format_option
@click.pass_context
def cache(context: click.Context, format: str) -> None:
    """Show what the feature cache holds, or clear it."""
    if context.invoked_subcommand is None:
        from affectbench.actions.runs.caching import cache_contents

        _show(format, cache_contents(workspace=context.obj), "The cache holds {:,.1f} MB.")


@cache.command()
@click.argument("spec", required=False)
@format_option
@click.pass_obj
def clear(workspace: Path, spec: str | None, format: str) -> None:
    """Delete the cached features of SPEC, or else all of them and the trained models. No entry is lost."""
    from affectbench.actions.runs.caching import clear_cache

    _show(format, clear_cache(spec, workspace=workspace), "Freed {:,.1f} MB.")


def _show(format: str, table: "pd.DataFrame", total: str) -> None:
    from affectbench.output.sheets import Sheet

    rows = [[*row, f"{size / 1e6:,.1f} MB"] for *row, size in table.to_numpy().tolist()]
    sheet = Sheet([*table.columns[:-1], "size"], rows, notes=[total.format(table["bytes"].sum() / 1e6)])
    show(format, table.to_dict("records"), sheet)
