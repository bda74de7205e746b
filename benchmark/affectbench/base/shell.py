"""Commands that a message offers for pasting into the user's terminal."""

import shlex
import sys
from collections.abc import Sequence
from subprocess import list2cmdline


def command_line(words: Sequence[str]) -> str:
    """The words, quoted for this system's shell. Windows does not know single quotes."""
    return list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
