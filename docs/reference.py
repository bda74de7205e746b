"""A hook for MkDocs, which appends the reference of commands and of Python calls to their pages."""

from dataclasses import is_dataclass

import click

import affectbench
from affectbench.cli.main import cli


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri == "commands.md":
        return "\n\n".join([markdown, *_commands(cli, "affectbench")])
    if page.file.src_uri == "python.md":
        classes = [name for name in affectbench.__all__ if name[0].isupper()]
        calls = [name for name in affectbench.__all__ if name not in classes]
        return "\n\n".join(
            [markdown, "## Calls", *map(_docstring, calls), "## Classes", *map(_docstring, classes)]
        )
    return markdown


def _commands(command, name, parent=None):
    """The heading and the help of a command, and of each command under it."""
    context = click.Context(command, parent, name, terminal_width=88)
    words = context.command_path.split()[1:]
    yield f"{'###' if len(words) > 1 else '##'} {' '.join(words) or name}"
    yield f"```text\n{command.get_help(context)}\n```"
    if isinstance(command, click.Group):
        for each in command.list_commands(context):
            yield from _commands(command.get_command(context, each), each, context)


def _docstring(name):
    named = getattr(affectbench, name)
    # mkdocstrings reads the source tree, where leaderboard/ is not inside the package.
    module = named.__module__.replace("affectbench.leaderboard", "leaderboard")
    # The signature of a dataclass lists all its fields already.
    return f"::: {module}.{name}\n    options: {{show_if_no_docstring: {not is_dataclass(named)}}}"
