"""Each address of the API alone, in a small and a large challenge on A-VB High, against `plain_server.py`."""

from collections.abc import Iterator
from functools import partial

from benchmark.fixtures.label_files import hume_labels
from benchmark.speed.serving.challenge import BASELINE, Host, body, hosting, plain_hosting, submission
from benchmark.speed.timing import Ratio, best_of, report

from affectbench.http.endpoints import ENDPOINTS

SIZES = {"10 teams, 1,000 clips": (10, 0.05), "200 teams, 20,000 clips": (200, 1)}
TASK, ROUNDS = "tasks/avb-high", 5
QUERIES = {"compare": "?a=entry 0&b=entry 1", "entry": "?name=entry 0", "predictions": "?name=entry 0"}


def time_each(host: Host, files: list[bytes]) -> dict[str, float]:
    for team in range(len(host.tokens)):
        host.post(f"{TASK}/entries", team, body(f"entry {team}", files[team % len(files)]))
    times: dict[str, list[float]] = {}
    for number in range(ROUNDS):
        for endpoint in ENDPOINTS:
            path, action = endpoint.path[1:].format(task="avb-high"), endpoint.path.rpartition("/")[2]
            if fields := getattr(endpoint, "fields", None):
                sent = body(f"round {number}", *files[: "files" in fields])
                what, ask = f"POST {endpoint.path}", partial(host.post, path, 2, sent)
            else:
                what, ask = f"GET {endpoint.path}", partial(host.get, path + QUERIES.get(action, ""), 0)
            times.setdefault(what, []).append(best_of(1, ask))
    return {what: min(seconds) for what, seconds in times.items()}


def measure() -> Iterator[Ratio]:
    for size, (teams, scale) in SIZES.items():
        labels = hume_labels(scale)
        files = [submission(labels, "avb-high", 0.3 + seed / 50, seed) for seed in range(10)]
        with hosting(labels, teams) as host:
            ours = time_each(host, files)
        with plain_hosting(labels, teams) as host:
            plain = time_each(host, files)
        yield from (Ratio(f"{what}, {size}", BASELINE, plain[what], ours[what]) for what in ours)


if __name__ == "__main__":
    report(measure())
