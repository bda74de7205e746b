"""Each address of the API alone, in a large challenge on A-VB High against a small one."""

from collections.abc import Callable, Iterator
from functools import partial

from benchmark.fixtures.label_files import hume_labels
from benchmark.speed.serving.challenge import Host, body, hosting, submission
from benchmark.speed.timing import FULL, Ratio, best_of, report

TASK, ROUNDS = "tasks/avb-high", 5
READS = (
    "challenge",
    "tasks",
    "team",
    TASK,
    f"{TASK}/template",
    f"{TASK}/board",
    f"{TASK}/compare?a=entry 0&b=entry 1",
    f"{TASK}/entry?name=entry 0",
    f"{TASK}/predictions?name=entry 0",
)


def _requests(host: Host, name: str, file: bytes) -> dict[str, Callable[[], object]]:
    """Every read, and then the life of one new entry."""
    asked = {f"GET {path.partition('?')[0]}": partial(host.get, path, 0) for path in READS}
    upload, named = body(name, file), body(name)
    for action, sent in (("check", upload), ("entries", upload), ("final", named), ("withdraw", named)):
        asked[f"POST {TASK}/{action}"] = partial(host.post, f"{TASK}/{action}", 2, sent)
    return asked


def _times(teams: int, scale: float) -> dict[str, float]:
    labels = hume_labels(scale)
    files = [submission(labels, "avb-high", 0.3 + seed / 50, seed) for seed in range(10)]
    times: dict[str, list[float]] = {}
    with hosting(labels, teams) as host:
        for team in range(teams):
            host.post(f"{TASK}/entries", team, body(f"entry {team}", files[team % len(files)]))
        for number in range(ROUNDS):
            for what, ask in _requests(host, f"round {number}", files[0]).items():
                times.setdefault(what, []).append(best_of(1, ask))
    return {what: min(seconds) for what, seconds in times.items()}


def measure() -> Iterator[Ratio]:
    small = _times(teams=10, scale=0.05)
    size, large = "the small case again", small
    if FULL:
        size, large = "200 teams, 20,000 clips", _times(teams=200, scale=1)
    for what in small:
        yield Ratio(f"{what}, {size}", "10 teams, 1,000 clips", small[what], large[what])


if __name__ == "__main__":
    report(measure())
