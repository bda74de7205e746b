from contextlib import contextmanager

import pandas as pd
import pytest

import affectbench
from affectbench.base import progress
from tests.support.corpora_and_plugins import noise, write_clips, write_plugin

CLIPS = {"north": 48, "south": 72, "east": 60}
PLUGIN = """
    def load(self):
        import os
        with open(__file__ + ".loads", "a") as file:
            print(os.getpid(), file=file)

    def extract(self, w):
        return np.array([w.std(), len(w)])
"""


@pytest.fixture
def plugin(tmp_path):
    """The suite "world" over three corpora, and a plugin that notes each process in which it loads."""
    for name, size in CLIPS.items():
        clips = write_clips(tmp_path / name, [noise(2000 + i % 2, 1000 * size + i) for i in range(size)])
        facts = {"speaker": [f"s{i // 12}" for i in range(size)], "emotion": ["calm", "glad"] * (size // 2)}
        pd.DataFrame({"audio": clips["audio"], **facts}).to_csv(tmp_path / f"{name}.csv", index=False)
        affectbench.import_table(tmp_path / f"{name}.csv", name=name)
    (tmp_path / "workspace" / "tasks" / "world.toml").write_text(f"tasks = {list(CLIPS)}")
    return write_plugin(tmp_path / "mine.py", PLUGIN)


@pytest.fixture
def bars(monkeypatch):
    """For each bar that appears, every `(done, total)` that it shows."""
    shown = []

    @contextmanager
    def recorded():
        shown.append([])
        yield lambda what, done, total: shown[-1].append((done, total))

    monkeypatch.setattr(progress, "_lines", recorded)
    return shown


def test_one_bar_covers_every_corpus_and_no_process_loads_the_model_twice(tmp_path, plugin, bars):
    affectbench.run("world", plugin, "ridge")
    extraction, training = bars
    assert {total for _, total in extraction} == {180}
    assert extraction == sorted(extraction) and extraction[-1] == (180, 180)
    assert training[-1] == (15, 15)
    loads = (tmp_path / "mine.py.loads").read_text().split()
    assert len(loads) == len(set(loads))


def test_a_suite_goes_on_from_what_is_cached_and_stored(plugin, bars):
    affectbench.run("north", plugin, "ridge")
    affectbench.extract("south", plugin)
    bars.clear()
    affectbench.run("world", plugin, "ridge")
    assert [bar[-1] for bar in bars] == [(60, 60), (11, 11)]


def test_away_from_a_terminal_the_lines_give_the_time_left(monkeypatch):
    lines, clock = [], iter([0, 0, 30])
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    monkeypatch.setattr(progress.log, "info", lambda text, *values: lines.append(text % values))
    with progress.progress("Extracting", 100) as advance:
        advance(10)
    assert lines == ["Extracting", "Extracting: 10%, about 4 min left"]


def test_a_run_on_a_suite_ends_with_its_place_among_its_rivals(plugin, shell):
    alone = shell("run", "world", "--features", plugin, "--head", "ridge", "--name", "mine").stdout
    assert "Rank" not in alone
    printed = shell("run", "world", "--features", "logmel", "--head", "ridge").stdout
    assert printed.endswith(shell("board", "world").stdout)
    assert "mine" in printed
