"""Turning what goes wrong in an extractor into a line that says where."""

import sys
import traceback
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout

from affectbench.base.errors import Refused

FAILURES = (Exception, SystemExit)


def describe(error: BaseException, files: Collection[str]) -> str:
    """The error, and the last line of these `files` that it passed through."""
    if isinstance(error, SyntaxError) and error.filename in files:
        return f"SyntaxError: {error.msg} ({error.filename}, line {error.lineno})"
    text = str(error) if isinstance(error, Refused) else f"{type(error).__name__}: {error}".removesuffix(": ")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
    if not frames:
        return text
    return f"{text} ({frames[-1].filename}, line {frames[-1].lineno}: {frames[-1].line})"


def prints_diverted() -> AbstractContextManager[object]:
    """Keeps what an extractor prints out of the results.

    Only the outermost does so: a thread that outlives an interrupted extraction would divert them for good.
    """
    return nullcontext() if sys.stdout is sys.stderr else redirect_stdout(sys.stderr)


@contextmanager
def blamed(message: str, files: Collection[str]) -> Iterator[None]:
    """Run an extractor's code. Its failure is a refusal, and what it prints stays out of the results."""
    try:
        with prints_diverted():
            yield
    except Refused:
        raise
    except FAILURES as error:
        raise Refused(message, [describe(error, files)]) from error
