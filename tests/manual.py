"""Runs a page of the manual, block by block, as a reader would.

- A `sh` block is run by bash. The blocks share one shell, so `cd` and variables carry over.
- A `python` block whose first line is a comment such as `# loudness.py` is saved under that name.
  Any other `python` block is run.
- Other languages are shown only, as is a block on the line after `<!-- not run -->`.

`python`, `pip`, `pytest` and `affectbench` belong to a throwaway environment that can see the installed
packages. `pip install` writes there alone, and uses no network.
"""

import os
import re
import site
import subprocess
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).parent.parent
_BLOCK = re.compile(r"^(<!-- not run -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_MARK = "@@ next block"


def run_page(page, folder, **variables):
    """Run `page`, a path from the repository's root, in `folder`, with these environment variables too.

    The first command that fails fails the test. Returns `(block, its standard output)` for each block.
    """
    text = (ROOT / page).read_text(encoding="utf-8")
    found = [
        (kind, code) for skip, kind, code in _BLOCK.findall(text) if not skip and kind in ("sh", "python")
    ]
    assert found, f"{page} has nothing to run"
    script = f"echo '{_MARK}'\n".join(_commands(kind, code) for kind, code in found)
    environment = {
        **os.environ,
        "PATH": f"{_environment(folder / '.manual')}{os.pathsep}{os.environ['PATH']}",
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this as the value of build_isolation.
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        **{name: str(value) for name, value in variables.items()},
    }
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    outputs = done.stdout.split(f"{_MARK}\n")
    failure = f"{page} failed in:\n{found[len(outputs) - 1][1]}\n{outputs[-1]}\n{done.stderr[-3000:]}"
    assert done.returncode == 0, failure
    return [(code, output) for (_, code), output in zip(found, outputs, strict=True)]


def output_of(results, words):
    """What the one block that holds `words` printed."""
    (output,) = (output for code, output in results if words in code)
    return output


def _commands(kind, code):
    if kind == "sh":
        return code
    named = re.match(r"# (\S+\.py)\n", code)
    return f"{f'cat > {named[1]}' if named else 'python -'} <<'END_OF_BLOCK'\n{code}END_OF_BLOCK\n"


def _environment(home):
    """A new virtual environment's `bin`."""
    venv.create(home, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", vars={"base": str(home)}))
    inherit = "".join(f"import site; site.addsitedir({folder!r})\n" for folder in site.getsitepackages())
    (packages / "inherited.pth").write_text(inherit)
    for program in ("affectbench", "pip", "pytest"):
        (home / "bin" / program).write_text(f'#!/bin/sh\nexec "{home}/bin/python" -P -m {program} "$@"\n')
        (home / "bin" / program).chmod(0o755)
    return home / "bin"
