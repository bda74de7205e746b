"""A deadline rush: 50 teams upload full-size files for the four A-VB tasks at once, while a board is read.

The baseline is one team that has the same server to itself. The server listens on loopback, beside its clients.
"""

import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from benchmark.fixtures.label_files import hume_labels
from benchmark.speed.serving.challenge import (
    TARGETS,
    Body,
    Host,
    body,
    hosting,
    submission,
)
from benchmark.speed.timing import FULL, Ratio, best_of, report

TEAMS, SCALE = (50, 1) if FULL else (3, 0.05)
EARLY_TEAMS, SEEDS = 3, 20


def upload(host: Host, bodies: dict[str, Body], team: int) -> None:
    for task, sent in bodies.items():
        host.post(f"tasks/{task}/entries", team, sent)


def board_seconds(host: Host) -> float:
    return best_of(1, partial(host.get, "tasks/avb-high/board"))


def alone(host: Host, bodies: dict[str, Body]) -> tuple[float, float]:
    """The seconds of one team's uploads, and of the board after them. The early teams come one at a time."""
    uploads, boards = [], []
    for team in range(TEAMS, TEAMS + EARLY_TEAMS):
        uploads.append(best_of(1, partial(upload, host, bodies, team)))
        boards.append(board_seconds(host))
    return min(uploads), min(boards)


def rush(host: Host, bodies: dict[str, Body]) -> tuple[float, float]:
    """The seconds that it lasts, and that its slowest board takes."""
    done = threading.Event()

    def reader() -> list[float]:
        times = [board_seconds(host)]
        while not done.wait(0.2):
            times.append(board_seconds(host))
        return times

    with ThreadPoolExecutor(TEAMS + 1) as threads:
        reading = threads.submit(reader)
        try:
            seconds = best_of(1, lambda: list(threads.map(partial(upload, host, bodies), range(TEAMS))))
        finally:
            done.set()
    for task in bodies:
        assert len(host.get(f"tasks/{task}/board").json()["rows"]) == TEAMS + EARLY_TEAMS
    uploads, size = TEAMS * len(bodies), TEAMS * sum(len(sent[0]) for sent in bodies.values()) / 1e6
    rates, boards = f"{uploads / seconds:.1f} uploads and {size / seconds:.0f} MB a second", reading.result()
    board = f"median {median(boards) * 1e3:.0f} ms, worst {max(boards) * 1e3:.0f} ms"
    print(f"{uploads} uploads, {size:.0f} MB, {rates}; board {board}; {peak(host)}", file=sys.stderr)
    return seconds, max(boards)


def peak(host: Host) -> str:
    status = Path(f"/proc/{host.pid}/status")
    if not status.exists():
        return "peak memory unknown"
    kib = status.read_text().partition("VmHWM:")[2].split()[0]
    return f"peak memory {int(kib) // 1024} MiB"


def largest_entry(host: Host, file: bytes) -> None:
    # Each seed differs from the others in one number, or they would count as one.
    sent = body("seeds", *(file.replace(b",0.", b",0.%02d" % seed, 1) for seed in range(SEEDS)))
    seconds = best_of(1, lambda: host.post("tasks/avb-culture/entries", 0, sent))
    what = f"then {SEEDS} seeds of avb-culture, {len(sent[0]) >> 20} MiB"
    print(f"{what}: {seconds:.1f} s; {peak(host)}", file=sys.stderr)


def measure() -> Iterator[Ratio]:
    labels = hume_labels(SCALE)
    files = {task: submission(labels, task) for task in TARGETS}
    bodies = {task: body("rush", content) for task, content in files.items()}
    with hosting(labels, TEAMS + EARLY_TEAMS) as host:
        one_team, quiet_board = alone(host, bodies)
        all_teams, slowest_board = rush(host, bodies)
        largest_entry(host, files["avb-culture"])
    what = f"{TEAMS} teams upload the four A-VB tasks at once"
    yield Ratio(what, f"{TEAMS} times one team alone", TEAMS * one_team, all_teams)
    yield Ratio(
        "the slowest board during that rush", "a board on the quiet server", quiet_board, slowest_board
    )


if __name__ == "__main__":
    report(measure())
