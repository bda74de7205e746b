"""`plot`."""

from pathlib import Path
from typing import Any

import click

import affectbench
from affectbench.base.wording import printable
from affectbench.cli.boards import part_option
from affectbench.cli.options import metric_option, split_option


@click.command(short_help="Save a chart as PDF, SVG or PNG.")
@click.argument("kind")
@click.argument("task")
@click.argument("entries", metavar="[ENTRY]...", nargs=-1)
@click.option("--out", required=True, metavar="FILE", help="The file to write, ending in .pdf, .svg or .png.")
@click.option(
    "--width",
    type=float,
    metavar="INCHES",
    help="The figure's width. Default: 3.3, one column of a two-column paper.",
)
@split_option
@metric_option
@click.option("--condition", help="The audio condition. Default: clean.")
@part_option
@click.option("--by", help="For breakdown and difference: class, speaker, fold or a column such as gender.")
@click.option(
    "--target", help="For agreement, pitch and energy: the target to show. Default: the task's first."
)
@click.option("--features", metavar="SPEC", help="For layers: the encoder.")
@click.option("--head", metavar="SPEC", help="For layers: the head to train. Default: linear.")
@click.option(
    "--seeds",
    type=click.IntRange(1, 1000),
    metavar="N",
    help="For layers: how many seeds. Default: the task's own.",
)
@click.option("--device", help="For layers: auto, the default, or any torch device.")
@click.pass_obj
def plot(workspace: Path, /, kind: str, task: str, entries: tuple[str, ...], **options: Any) -> None:
    """Save a chart as PDF, SVG or PNG. It fits one column of a paper, and can be printed in grey.

    \b
    KIND is one of:
      scores      each entry's score, with its interval and its seeds
      verdicts    which entries are significantly ahead of which
      tasks       the scores on each task of a suite
      boxes       how each entry's seeds are spread
      robustness  the scores under noise and reverberation
      breakdown   up to six entries' scores by class, speaker or another group
      difference  the gap between two entries in each group
      confusion   one entry's confusion matrix
      agreement   one entry's predictions against the labels (first seed, up to 1,500 clips)
      seeds       one entry's score with each seed
      layers      the score of each layer of an encoder
      pitch       the pitch of each class's recordings
      energy      the energy of each class's recordings

    Without ENTRY, the first five kinds show the leading entries.
    """
    given = {name: value for name, value in options.items() if value is not None}
    chart = affectbench.plot(kind, task, *entries, workspace=workspace, **given)
    click.echo(printable(f"Wrote {options['out']}. {chart.caption}".strip()))
