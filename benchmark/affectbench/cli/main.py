"""The `affectbench` command. Subcommands import the library only when they run, so `--help` is instant."""

import faulthandler
import gc
import logging
import os
import signal
import sys
import threading
from importlib import import_module
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from affectbench import __version__
from affectbench.base.errors import Refused
from affectbench.base.wording import printable, suggestion

_SECONDS_OF_IMPORTS = 1.0
_MODULES = {
    "tasks": "tasks",
    "data": "data",
    "check": "submitting",
    "score": "submitting",
    "submit": "submitting",
    "run": "run",
    "layers": "run",
    "extract": "features",
    "board": "boards",
    "compare": "boards",
    "breakdown": "boards",
    "plot": "plotting",
    "table": "table",
    "entries": "entries",
    "plugins": "plugins",
    "cache": "features",
    "serve": "serving",
    "report": "serving",
    "demo": "demo",
    "host": "hosting",
    "team": "hosting",
    "backup": "hosting",
}


def _use_workspace(ctx: click.Context, _option: click.Parameter, workspace: Path | None) -> None:
    if workspace is not None:
        ctx.obj = workspace.expanduser()
        ctx.find_root().set_parameter_source("workspace", ParameterSource.COMMANDLINE)


_FOLDER = click.Path(file_okay=False, path_type=Path)
_LATER_WORKSPACE = click.Option(
    ["--workspace"], type=_FOLDER, callback=_use_workspace, expose_value=False, hidden=True
)
"""Every command takes it, so that the option may also stand after the command's name."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in _MODULES:
            ctx.fail(f'No such command "{name}". {suggestion(name, _MODULES)}')
        module = import_module(f"affectbench.cli.{_MODULES[name]}")
        for each in vars(module).values():
            if isinstance(each, click.Command) and _LATER_WORKSPACE not in each.params:
                each.params.append(_LATER_WORKSPACE)
        command: click.Command = getattr(module, name)
        return command

    def main(self, *words: Any, **options: Any) -> Any:
        try:
            return super().main(*words, **options)
        except Refused as refusal:
            lines = [f"error: {refusal.message}", *(f"  {problem}" for problem in refusal.problems)]
            lines += getattr(refusal, "__notes__", [])
        except OSError as error:
            reason = error.strerror or error
            lines = [f"error: {error.filename}: {reason}" if error.filename else f"error: {reason}"]
        click.echo("\n".join(map(printable, "\n".join(lines).splitlines())), err=True)
        sys.exit(1)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        click.echo(prefix + self.format(record), err=True)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.option(
    "--workspace",
    type=_FOLDER,
    envvar="AFFECTBENCH_WORKSPACE",
    show_envvar=True,
    default="workspace",
    show_default=True,
    help="The folder that holds the database, the feature cache and your tasks. It may also follow the command.",
)
@click.version_option(__version__, prog_name="affectbench")
@click.pass_context
def cli(ctx: click.Context, workspace: Path) -> None:
    """A benchmark and leaderboard for emotion in the voice."""
    ctx.obj = workspace.expanduser()
    # Pydantic would read every installed package's entry points, and stop at one that is garbled.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    log = logging.getLogger("affectbench")
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO)


def _collect_garbage() -> None:
    gc.freeze()
    gc.enable()


def _contain_native_code() -> None:
    """What a plugin's C code or subprocess prints stays out of the results, and a crash names its line."""
    # A file or a pipe gets UTF-8. Windows would give it a code page, which lacks many names' letters.
    encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
    results = os.fdopen(os.dup(1), "w", encoding=encoding, errors="backslashreplace")
    os.dup2(2, 1)
    sys.stdout = results
    faulthandler.enable()


def main() -> None:
    # A short command would spend a fifth of its time looking for garbage among what its imports have made.
    gc.disable()
    patience = threading.Timer(_SECONDS_OF_IMPORTS, _collect_garbage)
    patience.daemon = True
    patience.start()
    if sys.stdout and sys.stderr:
        _contain_native_code()
    try:
        cli(prog_name="affectbench")
    finally:
        try:
            print(end="", flush=True)
        except OSError:  # That has been reported, and Python would try again as it exits.
            sys.stdout = None
        gc.freeze()
        # While Python waits for threads to finish their units, Ctrl-C ends it at once and without a traceback.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
