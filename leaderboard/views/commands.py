"""Commands as a page shows them: ready to paste into a terminal, in any folder."""

import re
import shutil
import sys

from markupsafe import Markup

from affectbench import Refused
from affectbench.base.shell import command_line

from ..blocks import Request
from ..markup import code, refusal_box

_PROGRAM = re.compile(r'^(|.*?: |.*?")affectbench (?=[a-z])', re.MULTILINE)
"""A command opens a line, or follows a colon or a quotation mark in a message."""


def commands(request: Request, *lines: str) -> Markup:
    """A block of commands, each of which starts with `affectbench`."""
    return code(with_workspace(request, "\n".join(lines)))


def refusal_shown(request: Request, refusal: Refused) -> Markup:
    """A refusal, whose commands are ready to paste too."""
    problems = [with_workspace(request, line) for line in refusal.problems]
    return refusal_box(Refused(with_workspace(request, refusal.message), problems))


def with_workspace(request: Request, text: str) -> str:
    """`text`, in which each line's command names the workspace being served. A visitor is told no path."""
    if not request.workspace.may_see_machine:
        return text
    # `make demo` serves from an environment that the reader's shell has not activated.
    program = ["affectbench"] if shutil.which("affectbench") else [sys.executable, "-m", "affectbench"]
    start = command_line([*program, "--workspace", str(request.workspace.path)])
    return _PROGRAM.sub(lambda found: f"{found[1]}{start} ", text)
