"""Runs a page of the manual, block by block, as a reader would.

- A `sh` block is run by bash. The blocks share one shell, so `cd` and variables carry over.
- A line that starts a server, which a reader gives a terminal of its own, goes to the background once the server
  has printed its address.
- A `python` block whose first line is a comment such as `# loudness.py` is saved under that name.
  Any other `python` block is run.
- Other languages are shown only, as is a block on the line after `<!-- not run -->`.

`python`, `pip`, `pytest`, `dask` and `affectbench` belong to a throwaway environment that can see the installed
packages. `pip install` writes there alone, and uses no network.
"""

import os
import re
import signal
import site
import subprocess
import sysconfig
import venv
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
_BLOCK = re.compile(r"^(<!-- not run -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_SERVER = re.compile(r"^((?:affectbench serve|dask scheduler|dask worker)[^#&\n]*)(?:#.*)?$", re.MULTILINE)
_MARK = "@@ next block"
_IN_BACKGROUND = r"""
in_background() {
    local log; log=$(mktemp -p "$VIRTUAL_ENV")
    "$@" >"$log" 2>&1 &
    until grep -E '(at|to):? +(http|tcp)://' "$log"; do
        kill -0 $! || { cat "$log" >&2; return 1; }
        sleep 0.1
    done
}
"""


class Block(NamedTuple):
    language: str
    code: str
    runs: bool


def blocks(page):
    """The fenced blocks of `page`, a path from the repository's root."""
    found = _BLOCK.findall((ROOT / page).read_text(encoding="utf-8"))
    return [Block(kind, code, kind in ("sh", "python") and not skip) for skip, kind, code in found]


@contextmanager
def followed(page, folder, fill=None, **variables):
    """Run `page` in `folder`, with these environment variables too, and keep its servers up meanwhile.

    `fill` maps what a reader must replace, such as a placeholder or an address, to its value here.
    The first command that fails fails the test. Yields `(block, its standard output)` for each block.
    """
    found = [block for block in blocks(page) if block.runs]
    assert found, f"{page} has nothing to run"
    script = f"echo '{_MARK}'\n".join(map(_commands, found))
    for written, value in (fill or {}).items():
        assert written in script, f"{page} no longer says {written}"
        script = script.replace(written, str(value))
    home = folder / ".manual"
    environment = {
        **os.environ,
        "PATH": f"{_environment(home)}{os.pathsep}{os.environ['PATH']}",
        "VIRTUAL_ENV": str(home),
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this as the value of build_isolation.
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "no_proxy": "127.0.0.1",
        **{name: str(value) for name, value in variables.items()},
    }
    with (home / "stdout").open("w") as stdout, (home / "stderr").open("w") as stderr:
        shell = subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", _IN_BACKGROUND + script],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            process_group=0,
        )
    try:
        status = shell.wait()
        outputs, errors = (home / "stdout").read_text().split(f"{_MARK}\n"), (home / "stderr").read_text()
        assert status == 0, (
            f"{page} failed in:\n{found[len(outputs) - 1].code}\n{outputs[-1]}\n{errors[-3000:]}"
        )
        assert "Traceback" not in errors, errors
        yield [(block.code, output) for block, output in zip(found, outputs, strict=True)]
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)


def run_page(page, folder, fill=None, **variables):
    """What `followed` yields, for a page that leaves no server to ask."""
    with followed(page, folder, fill, **variables) as results:
        return results


def output_of(results, words):
    """What the one block that holds `words` printed."""
    (output,) = (output for code, output in results if words in code)
    return output


def cells(output, *first):
    """The cells of each row of a printed table that starts with these."""
    rows = (re.split(r"\s{2,}", line.strip()) for line in output.splitlines())
    return [row for row in rows if row[: len(first)] == list(first)]


def _commands(block):
    if block.language == "sh":
        return _SERVER.sub(r"in_background \1", block.code)
    named = re.match(r"# (\S+\.py)\n", block.code)
    return f"{f'cat > {named[1]}' if named else 'python -'} <<'END_OF_BLOCK'\n{block.code}END_OF_BLOCK\n"


def _environment(home):
    """A new virtual environment's `bin`."""
    venv.create(home, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", vars={"base": str(home)}))
    inherit = "".join(f"import site; site.addsitedir({folder!r})\n" for folder in site.getsitepackages())
    (packages / "inherited.pth").write_text(inherit)
    for program in ("affectbench", "dask", "pip", "pytest"):
        (home / "bin" / program).write_text(f'#!/bin/sh\nexec "{home}/bin/python" -P -m {program} "$@"\n')
        (home / "bin" / program).chmod(0o755)
    return home / "bin"
