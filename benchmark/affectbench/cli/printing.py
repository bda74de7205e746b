"""Printing a result in the format asked for, and a message beside it."""

import json
from typing import TYPE_CHECKING, Any

import click

from affectbench.base.wording import printable

if TYPE_CHECKING:
    import pandas as pd

    from affectbench.output.sheets import Sheet


def records(table: "pd.DataFrame") -> Any:
    """A table's rows for `show`, with times in ISO 8601."""
    return json.loads(table.to_json(orient="records", date_format="iso"))


def show(format: str, value: Any, *sheets: "Sheet") -> None:
    """Print `value` as JSON, or else the sheets. It is a result, or a list or dictionary that may hold some."""
    from affectbench.base.json_values import to_json
    from affectbench.output.formats import render

    if format == "json":
        click.echo(json.dumps(value, indent=2, allow_nan=False, default=to_json))
    else:
        click.echo(render(sheets, format), nl=False)


def tell(message: str) -> None:
    """A line for the user that is no part of the result."""
    click.echo(printable(message), err=True)
