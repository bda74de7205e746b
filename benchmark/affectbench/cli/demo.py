"""`demo`: a workspace with filled boards."""

import logging
import sys

import click
from click.core import ParameterSource

import affectbench
from affectbench.base.shell import command_line
from affectbench.cli.printing import show


@click.command()
@click.option(
    "--no-serve", is_flag=True, help="Only build it, as for a workspace that is being served already."
)
@click.pass_context
def demo(ctx: click.Context, no_serve: bool) -> None:
    """Build a workspace with real and synthetic boards, print one, and serve them.

    The workspace is ./demo-workspace, unless --workspace names another. Away from a terminal, the command
    that serves it is printed instead.
    """
    from affectbench.actions.demo import REAL_SUITE, SYNTHETIC_TASKS, build_demo
    from affectbench.cli.serving import serve
    from affectbench.output.board_sheets import board_sheets

    named = ctx.find_root().get_parameter_source("workspace") is ParameterSource.COMMANDLINE
    click.echo("Building the demo workspace...", err=True)
    logging.getLogger("affectbench").setLevel(logging.WARNING)
    workspace = build_demo(ctx.obj) if named else build_demo()
    logging.getLogger("affectbench").setLevel(logging.INFO)
    click.echo("Real results: this benchmark's own systems on six corpora, in six languages.\n")
    show("table", None, *board_sheets(affectbench.board(REAL_SUITE, workspace=workspace), "table"))
    synthetic = ", ".join(task for tasks in SYNTHETIC_TASKS.values() for task in tasks)
    click.echo(f"\nThese boards hold synthetic data, and say nothing about the real corpora:\n  {synthetic}")
    command = command_line([sys.executable, "-m", "affectbench", "--workspace", str(workspace.path), "serve"])
    click.echo(f"\nTo browse every board:\n  {command}")
    if not no_serve and sys.stdin.isatty() and sys.stdout.isatty():
        ctx.obj = workspace.path
        ctx.invoke(serve)
