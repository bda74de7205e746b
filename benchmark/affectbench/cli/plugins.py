"""`plugins list`, `plugins new` and `plugins check`."""

import click

import affectbench
from affectbench.base.errors import Refused
from affectbench.base.wording import count
from affectbench.cli.options import device_option, format_option
from affectbench.cli.printing import show


@click.group()
def plugins() -> None:
    """List, create and check feature extractors."""


@plugins.command("list")
@format_option
def list_(format: str) -> None:
    """List the built-in and the installed extractors."""
    from affectbench.output.feature_sheets import plugins_sheet

    table = affectbench.list_plugins()
    show(format, table.to_dict("records"), plugins_sheet(table))


@plugins.command()
@click.argument("name")
def new(name: str) -> None:
    """Write an installable plugin, with a test, into the new folder NAME."""
    folder = affectbench.new_plugin(name)
    click.echo(f"Wrote {folder}. Next:\n  pip install -e ./{folder}\n  affectbench plugins check {name}")


@plugins.command()
@click.argument("spec")
@device_option
@format_option
def check(spec: str, device: str, format: str) -> None:
    """Try an extractor on short, long, silent and loud clips.

    It must give finite features of one width. They must be the same on a second call, and the same alone as in
    a batch, to within 1e-4. The exit status is 1 if a check fails.

    SPEC is a name, file.py:Class or package.module:Class, and then any settings.
    """
    from affectbench.output.feature_sheets import plugin_checks_sheet

    table = affectbench.check_plugin(spec, device=device)
    show(format, table.to_dict("records"), plugin_checks_sheet(table, spec))
    if failed := table["check"][~table["passed"]].tolist():
        raise Refused(f"{spec} failed {count(len(failed), 'check')}: {', '.join(failed)}")
