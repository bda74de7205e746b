"""Options that several commands take."""

import click

from affectbench.base.condition_keys import CLEAN

format_option = click.option(
    "--format",
    type=click.Choice(["table", "json", "csv", "markdown", "latex"], case_sensitive=False),
    default="table",
    show_default=True,
    help="How to print the result.",
)
split_option = click.option("--split", help="val, test, test1, ... Default: the task's own.")
labels_option = click.option(
    "--labels", metavar="FILE", help="The corpus's own label file, in place of an import."
)
speakers_option = click.option(
    "--speakers", metavar="FILE", help="With --labels, a table of clip and speaker."
)
condition_option = click.option("--condition", default=CLEAN, show_default=True, help="The audio condition.")
device_option = click.option("--device", default="auto", show_default=True, help="auto, or any torch device.")
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Send the work to this Dask scheduler, such as tcp://HOST:8786."
)
metric_option = click.option(
    "--metric",
    help="Such as uar, wa, macro-f1 or weighted-f1 for classes, and ccc, pearson, spearman or mae for values. "
    "Default: the task's own.",
)


def _by_role(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    columns = {}
    for role, _, name in (each.partition("=") for each in given):
        if not role or not name or role in columns:
            raise click.BadParameter("write ROLE=NAME, such as label=my_model, and give each role once.")
        columns[role] = name
    return columns


prediction_column_option = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="ROLE=NAME",
    callback=_by_role,
    help="Which column of the prediction files to read. ROLE is id, label, or one of several targets.",
)
