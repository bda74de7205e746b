"""The API alone in a process that can be killed, and that is then replaced within milliseconds.

`python -m tests.support.api_server WORKSPACE LIVES` prints its port, then the process id of each life in turn.
"""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

LONGEST_LIFE = 300
"""Seconds, after which a server ends by itself, and takes its successors with it."""


@contextmanager
def api_server(workspace, lives=1):
    """Yields the address, and an iterator that gives each life's process id once that life has begun."""
    command = [sys.executable, "-m", "tests.support.api_server", str(workspace), str(lives)]
    how = {
        "stdout": subprocess.PIPE,
        "text": True,
        "process_group": 0,
        "cwd": Path(__file__).parents[2],
    }
    with subprocess.Popen(command, **how) as parent:
        try:
            yield f"http://127.0.0.1:{int(parent.stdout.readline())}", map(int, parent.stdout)
        finally:
            os.killpg(parent.pid, signal.SIGKILL)


def main(workspace, lives):
    import uvicorn
    from starlette.applications import Starlette

    from affectbench.access.admission import Admission
    from affectbench.access.viewers import open_workspace
    from affectbench.http.app import api_mount

    api = api_mount(Admission(open_workspace(workspace)))
    config = uvicorn.Config(Starlette(routes=[api]), log_level="warning", ws="none")
    config.load()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        print(listener.getsockname()[1], flush=True)
        for _ in range(lives):
            # The parent never opens the database, so each life finds it as a new process would.
            if not (child := os.fork()):
                signal.alarm(LONGEST_LIFE)
                print(os.getpid(), flush=True)
                uvicorn.Server(config).run([listener])
                os._exit(0)
            if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != -signal.SIGKILL:
                return


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
