"""`plugins list`, `plugins new` and `plugins check`."""

import click

from affectbench.base.errors import Refused
from affectbench.base.wording import count
from affectbench.cli.output import format_option, show
from affectbench.cli.places import device_option


@click.group()
def plugins() -> None:
    """List, start and check feature extractors."""


@plugins.command("list")
@format_option
def list_(format: str) -> None:
    """List the built-in and the installed extractors."""
    from affectbench.actions.runs.plugins import list_plugins
    from affectbench.output.sheets import Sheet

    table = list_plugins()
    columns = ["name", "source", "extra", "licence", "description"]
    notes = ["A lone file needs no name: --features file.py:Class"]
    show(format, table.to_dict("records"), Sheet(columns, table[columns].to_numpy().tolist(), notes=notes))


@plugins.command()
@click.argument("name")
def new(name: str) -> None:
    """Write an installable plugin, with a test, into the new folder NAME."""
    from affectbench.actions.runs.plugins import new_plugin

    folder = new_plugin(name)
    click.echo(f"Wrote {folder}. Next:\n  pip install -e ./{folder}\n  affectbench plugins check {name}")


@plugins.command()
@click.argument("spec")
@device_option
@format_option
def check(spec: str, device: str, format: str) -> None:
    """Try an extractor on short, long, silent and loud clips.

    SPEC is a name, file.py:Class or package.module:Class, then any settings. The exit status is 1 if a
    check fails.
    """
    from affectbench.actions.runs.plugins import check_plugin
    from affectbench.output.sheets import Sheet

    table = check_plugin(spec, device=device)
    columns = ["check", "result", "detail"]
    if table["features"].nunique() > 1:
        columns.insert(0, "features")
    shown = table.assign(result=table["passed"].map({True: "ok", False: "FAILED"}))[columns]
    show(format, table.to_dict("records"), Sheet(columns, shown.to_numpy().tolist(), spec))
    if failed := table["check"][~table["passed"]].tolist():
        raise Refused(f"{spec} failed {count(len(failed), 'check')}: {', '.join(failed)}")
