"""A deadline rush: 50 teams upload full-size files for the four A-VB tasks at once, while a board is read.

The baseline is `plain_server.py`. Both servers listen on loopback, beside their clients.
"""

import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from benchmark.fixtures.label_files import hume_labels
from benchmark.speed.serving.challenge import (
    BASELINE,
    TARGETS,
    Body,
    Host,
    body,
    hosting,
    plain_hosting,
    submission,
)
from benchmark.speed.timing import Ratio, best_of, report

TEAMS, SEEDS = 50, 20


def rush(who: str, host: Host, bodies: dict[str, Body]) -> tuple[float, float]:
    """The seconds that it lasts, and that its slowest board takes."""
    done = threading.Event()

    def team(number: int) -> None:
        for task, sent in bodies.items():
            host.post(f"tasks/{task}/entries", number, sent)

    def reader() -> list[float]:
        times = []
        while not done.wait(0.2):
            times.append(best_of(1, lambda: host.get("tasks/avb-high/board")))
        return times

    host.get("tasks/avb-high/board")
    with ThreadPoolExecutor(TEAMS + 1) as threads:
        reading = threads.submit(reader)
        try:
            seconds = best_of(1, lambda: list(threads.map(team, range(TEAMS))))
        finally:
            done.set()
    for task in bodies:
        assert len(host.get(f"tasks/{task}/board").json()["rows"]) == TEAMS
    uploads, size = TEAMS * len(bodies), TEAMS * sum(len(sent[0]) for sent in bodies.values()) / 1e6
    rates, boards = f"{uploads / seconds:.1f} uploads and {size / seconds:.0f} MB a second", reading.result()
    board = f"median {median(boards) * 1e3:.0f} ms, worst {max(boards) * 1e3:.0f} ms"
    print(f"{who}: {uploads} uploads, {size:.0f} MB, {rates}; board {board}; {peak(host)}", file=sys.stderr)
    return seconds, max(boards)


def peak(host: Host) -> str:
    status = Path(f"/proc/{host.pid}/status")
    kib = status.read_text().partition("VmHWM:")[2].split()[0] if status.exists() else None
    return f"peak memory {int(kib) // 1024} MiB" if kib else "peak memory unknown"


def largest_entry(host: Host, file: bytes) -> None:
    # Each seed differs from the others in one number, or they would count as one.
    sent = body("seeds", *(file.replace(b",0.", b",0.%02d" % seed, 1) for seed in range(SEEDS)))
    seconds = best_of(1, lambda: host.post("tasks/avb-culture/entries", 0, sent))
    what = f"then {SEEDS} seeds of avb-culture, {len(sent[0]) >> 20} MiB"
    print(f"{what}: {seconds:.1f} s; {peak(host)}", file=sys.stderr)


def measure() -> Iterator[Ratio]:
    labels = hume_labels()
    files = {task: submission(labels, task) for task in TARGETS}
    bodies = {task: body("rush", content) for task, content in files.items()}
    with hosting(labels, TEAMS) as host:
        ours = rush("affectbench", host, bodies)
        largest_entry(host, files["avb-culture"])
    with plain_hosting(labels, TEAMS) as host:
        plain = rush("plain server", host, bodies)
    yield Ratio(f"{TEAMS} teams upload the four A-VB tasks at once", BASELINE, plain[0], ours[0])
    yield Ratio("the slowest board during that rush", BASELINE, plain[1], ours[1])


if __name__ == "__main__":
    report(measure())
