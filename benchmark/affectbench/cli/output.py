"""Options that commands share, and printing a result in the format asked for."""

import json
from typing import TYPE_CHECKING, Any

import click

from affectbench.base.condition_keys import CLEAN

if TYPE_CHECKING:
    import pandas as pd

    from affectbench.output.sheets import Sheet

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


def records(table: "pd.DataFrame") -> Any:
    """A table's rows for `show`, with times in ISO 8601."""
    return json.loads(table.to_json(orient="records", date_format="iso"))


def show(format: str, value: Any, *sheets: "Sheet") -> None:
    """Print `value` as JSON, or else the sheets."""
    from affectbench.output.sheets import render

    if format == "json":
        click.echo(json.dumps(value, indent=2, allow_nan=False))
    else:
        click.echo(render(sheets, format), nl=False)
