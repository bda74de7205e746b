"""A user's own corpus or task may have a built-in one's name."""

import pandas as pd
import pytest

import affectbench

NAMES = [f"03-01-0{emotion}-01-01-01-0{actor}" for actor in range(1, 6) for emotion in (1, 2)]
TASK = 'corpus = "{}"\ntargets = ["emotion"]\nclasses = ["low", "high"]\nmetrics = ["uar"]\n'


@pytest.fixture
def table(tmp_path):
    """The built-in reader would accept these ids, and give them other labels."""
    clips = pd.DataFrame({"id": NAMES, "speaker": list("aabbccddee"), "emotion": ["low", "high"] * 5})
    clips.to_csv(tmp_path / "clips.csv", index=False)
    return tmp_path / "clips.csv"


@pytest.fixture
def tasks(tmp_path):
    (tmp_path / "workspace/tasks").mkdir(parents=True)
    return tmp_path / "workspace/tasks"


def all_low(task, **options):
    return affectbench.score(task, pd.DataFrame({"id": NAMES, "emotion": "low"}), **options).score


def test_an_own_corpus_gets_its_own_task_and_nothing_of_the_built_in_one(table, shell):
    for _ in range(2):
        shell("data", "import", "table", table, "--name", "ravdess")
        assert all_low("ravdess") == all_low("ravdess", labels=table) == 0.5
    listed = affectbench.list_corpora().set_index("corpus").loc["ravdess"]
    assert listed[["licence", "fetchable", "open", "tasks"]].tolist() == ["", False, False, "ravdess"]


def test_what_is_built_in_neither_lists_nor_uses_an_own_corpus(table, tasks, shell):
    (tasks / "mine.toml").write_text(TASK.format("ravdess"))
    shell("data", "import", "table", table, "--name", "ravdess")
    needing = {"ravdess", "cross-ravdess", "cross-urdu", "multilingual", "cross-lingual"}
    for name in needing:
        assert "has its own corpus of that name" in shell("board", name, status=1).stderr
    assert needing.isdisjoint(affectbench.list_tasks()["name"])
    assert not shell("tasks").stderr
    assert all_low("mine") == 0.5


def test_a_built_in_suite_does_not_use_an_own_task(table, tasks, shell):
    (tasks / "urdu.toml").write_text(TASK.format("urdu"))
    assert all_low("urdu", labels=table) == 0.5
    for command in (["board"], ["data", "fetch"]):
        assert "has its own task of that name" in shell(*command, "multilingual", status=1).stderr


def test_an_own_task_on_the_built_in_corpus_reads_its_files(table, tasks, shell):
    (tasks / "mine.toml").write_text(TASK.format("ravdess").replace("low", "neutral").replace("high", "calm"))
    shell("data", "import", "ravdess", table)
    assert (
        affectbench.score("mine", pd.DataFrame({"id": NAMES, "emotion": "calm"}), labels=table).score == 0.5
    )


def test_neither_corpus_replaces_the_other_unasked(table, shell):
    own, built_in = (
        ("data", "import", "table", table, "--name", "ravdess"),
        ("data", "import", "ravdess", table),
    )
    shell(*own)
    assert "has your own corpus named ravdess" in shell(*built_in, status=1).stderr
    fetch = shell("data", "fetch", "ravdess", "--url", "unused", status=1)
    assert "has your own corpus named ravdess" in fetch.stderr
    assert all_low("ravdess") == 0.5
    shell(*built_in, "--replace")
    assert "has the built-in corpus named ravdess" in shell(*own, status=1).stderr
