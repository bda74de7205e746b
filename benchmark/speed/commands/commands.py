"""Every command that needs no audio, and its Python call, against the same job in plain.py."""

import logging
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import affectbench as ab
from affectbench.corpora.builtin.hume_vb import LABEL_FILES
from affectbench.corpora.builtin.msp_podcast import ATTRIBUTES
from affectbench.store import manifests
from benchmark.fixtures.label_files import hume_labels, msp_labels, predictions_for, write_hume, write_msp
from benchmark.speed.commands import plain
from benchmark.speed.timing import Ratio, best_of, command, python, report

SEEDS, ENTRIES = 5, 10
LIBRARIES = "import gc; gc.disable(); import click, pandas, sqlalchemy.orm; from pydantic import BaseModel; gc.freeze()"
RULES = """name = "Timed"
[[phases]]
tasks = ["{task}"]
split = "{split}"
opens = 2020-01-01T00:00:00Z
closes = 2120-01-01T00:00:00Z
private_share = 0.5
split_by_clip = true
"""
fresh = count()


@dataclass(frozen=True)
class Job:
    """In each of its words, {n} becomes a number that has not been used before."""

    title: str
    command: str
    call: Callable[[int], object]
    script: str
    before: Callable[[int], object] = lambda n: None


def prepared(folder: Path, size: str) -> dict[str, str]:
    """Writes a corpus, two folders of seeds and the rules, and returns the words that name them."""
    if size == "wide":
        corpus, task, split, targets = "hume-vb", "avb-culture", "Val", LABEL_FILES["culture_info"]
        labels = write_hume(folder / "corpus", clips := hume_labels()) / "labels/culture_info.csv"
    else:
        corpus, task, split, targets = "msp-podcast", "msp-dimensional", "Test1", ATTRIBUTES
        clips = msp_labels("2.0", 0.01 if size == "small" else 1)
        labels = write_msp(folder / "corpus", clips) / "Labels/labels_consensus.csv"
    for side, error in (("a", 0.5), ("b", 0.6)):
        (folder / side).mkdir()
        for seed in range(SEEDS):
            table = predictions_for(clips, split, targets, error, seed)
            table.to_csv(folder / side / f"seed-{seed}.csv", index=False)
    (folder / "rules.toml").write_text(RULES.format(task=task, split=split))
    (folder / "own").mkdir()
    own = clips.rename(columns={clips.columns[0]: "id", "SpkrID": "Speaker", "Split_Set": "Split"})
    own.to_csv(folder / "own/clips.csv", index=False)
    named = {"corpus": corpus, "task": task, "split": split, "targets": shlex.join(targets)}
    named["group"] = "Country" if size == "wide" else "Gender"
    return named | {"labels": str(labels), "label_folder": str(labels.parent), "f": str(folder)}


def jobs(f: Path, words: dict[str, str]) -> Iterator[Job]:
    """In an order in which each finds what it needs."""
    task, one, w = words["task"], f / "a/seed-0.csv", {"workspace": f / "w"}
    ab.import_corpus(words["corpus"], f / "corpus", **w)
    plain.import_labels(f / "p", words["label_folder"])
    for entry in range(ENTRIES):
        ab.submit(task, f / "ab"[entry % 2], f"e{entry}", **w)
        plain.submit(f / "p", str(f / "ab"[entry % 2]), f"e{entry}")

    def rename_export(n: int) -> None:
        (file,) = (f / "ours").rglob("entry.toml")
        file.write_text(re.sub(r"(?m)^name = .*", f'name = "y{n}"', file.read_text()))

    yield Job(
        "data import",
        "--workspace {f}/new{n} data import {corpus} {f}/corpus",
        lambda n: ab.import_corpus(words["corpus"], f / "corpus", workspace=f / f"new{n}"),
        "import_labels {f}/new{n} {label_folder}",
    )
    yield Job(
        "data import table",
        "--workspace {f}/new{n} data import table {f}/own/clips.csv --name own",
        lambda n: ab.import_table(f / "own/clips.csv", "own", workspace=f / f"new{n}"),
        "import_labels {f}/new{n} {f}/own",
    )
    yield Job("data list", "data list", lambda _: ab.list_corpora(**w), "splits {f}/p")
    yield Job("tasks", "tasks", lambda _: ab.list_tasks(**w), "scores {f}/p")
    yield Job("tasks TASK", "tasks {task}", lambda _: ab.describe_task(task, **w), "splits {f}/p")
    yield Job(
        "tasks --template",
        "tasks {task} --template",
        lambda _: ab.template(task, **w),
        "template {f}/p {split} {targets}",
    )
    yield Job("check", f"check {task} {one}", lambda _: ab.check(task, one, **w), f"check {{f}}/p {one}")
    yield Job(
        "score --labels",
        f"score {task} {one} --labels {{labels}}",
        lambda _: ab.score(task, one, labels=words["labels"], **w),
        f"score_labels {{f}}/p {one} {{labels}}",
    )
    yield Job("score", "score {task} {f}/a", lambda _: ab.score(task, f / "a", **w), "score {f}/p {f}/a")
    yield Job("board", "board {task}", lambda _: ab.board(task, **w), "compare {f}/p")
    yield Job(
        "compare, entries",
        "compare {task} e0 e1",
        lambda _: ab.compare(task, "e0", "e1", **w),
        "compare {f}/p e0 e1",
    )
    yield Job(
        "compare, files",
        "compare {task} {f}/a {f}/b",
        lambda _: ab.compare(task, f / "a", f / "b", **w),
        "compare {f}/p {f}/a {f}/b",
    )
    yield Job(
        "breakdown",
        "breakdown {task} e0 --by speaker",
        lambda _: ab.breakdown(task, "e0", by="speaker", **w),
        "by_speaker {f}/p e0",
    )
    yield Job(
        "breakdown with gaps",
        "breakdown {task} e0 --by {group}",
        lambda _: ab.breakdown(task, "e0", by=words["group"], **w),
        "by_group {f}/p e0 {group}",
    )
    yield Job(
        "breakdown by clip",
        "breakdown {task} e0 e1 --by clip",
        lambda _: ab.breakdown(task, "e0", "e1", by="clip", **w),
        "by_clip {f}/p e0 e1",
    )
    yield Job(
        "entries export, all",
        "entries export --to {f}/all",
        lambda _: ab.export_entries(to=f / "all", **w),
        "export_all {f}/p {f}/all-theirs",
    )
    yield Job(
        "entries combine",
        "entries combine {task} e0 e1 --name c{n}",
        lambda n: ab.combine(task, "e0", "e1", name=f"c{n}", **w),
        "combine {f}/p c{n} e0 e1",
    )
    yield Job("entries list", "entries list", lambda _: ab.list_entries(**w), "scores {f}/p")
    yield Job("entries show", "entries show {task} e0", lambda _: ab.entry(task, "e0", **w), "scores {f}/p")
    yield Job(
        "entries export",
        "entries export {task} e0 --to {f}/ours",
        lambda _: ab.export_entry(task, "e0", to=f / "ours", **w),
        "export {f}/p e0 {f}/theirs",
    )
    yield Job(
        "backup", "backup {f}/new{n}", lambda n: ab.backup(f / f"new{n}", **w), "backup {f}/p {f}/new{n}"
    )
    yield Job(
        "entries sync",
        "entries sync {f}/ours",
        lambda _: ab.sync_entries(f / "ours", **w),
        "submit {f}/p {f}/theirs s{n}",
        rename_export,
    )
    yield Job(
        "submit",
        "submit {task} {f}/a --name s{n}",
        lambda n: ab.submit(task, f / "a", f"s{n}", **w),
        "submit {f}/p {f}/a s{n}",
    )
    yield Job(
        "entries withdraw",
        "entries withdraw {task} e9",
        lambda _: ab.withdraw(task, "e9", **w),
        "change {f}/p",
        lambda _: ab.submit(task, f / "b", "e9", **w),
    )
    yield Job("team add", "team add t{n}", lambda n: ab.add_team(f"t{n}", **w), "change {f}/p")
    yield Job("team list", "team list", lambda _: ab.list_teams(**w), "scores {f}/p")
    yield Job("host --log", "host --log", lambda _: ab.audit_log(**w), "scores {f}/p")
    yield Job(
        "host --kit",
        "host {f}/rules.toml --replace --kit {f}/new{n}",
        lambda n: (ab.host(f / "rules.toml", replace=True, **w), ab.write_kit(f / f"new{n}", **w)),
        "kit {f}/p {f}/new{n} {split} {targets}",
    )


def ratios(job: Job, size: str, words: dict[str, str]) -> Iterator[Ratio]:
    def best(repeats: int, text: str, work: Callable[[int, list[str]], object]) -> float:
        def once() -> float:
            job.before(n := next(fresh))
            manifests._loaded.clear()  # The script reads its labels each time too.
            return best_of(1, lambda: work(n, shlex.split(text.format(n=n, **words))))

        return min(once() for _ in range(repeats))

    theirs = best(3, job.script, lambda _, w: getattr(plain, w[0])(Path(w[1]), *w[2:]))
    yield Ratio(
        f"{job.title}, {size}, from Python", "plain.py", theirs, best(3, "", lambda n, _: job.call(n))
    )
    theirs = best(2, job.script, lambda _, w: python(plain.__file__, *w))
    ours = best(2, "{f}/w " + job.command, lambda _, w: command(*w))
    yield Ratio(f"{job.title}, {size}, from the shell", "plain.py", theirs, ours)


def measure() -> Iterator[Ratio]:
    """Arguments narrow it to some sizes, and to the jobs that start with some words."""
    logging.disable()
    theirs, ours = (best_of(5, partial(python, "-c", code)) for code in ("import pandas", LIBRARIES))
    yield Ratio("starting our libraries, with nothing of ours", "import pandas", theirs, ours)
    sizes = [size for size in ("small", "long", "wide") if size in sys.argv] or ["small", "long", "wide"]
    titles = tuple(word for word in sys.argv[1:] if word not in sizes)
    for size in sizes:
        with TemporaryDirectory() as folder:
            words = prepared(Path(folder), size)
            for job in jobs(Path(folder), words):
                if not titles or job.title.startswith(titles):
                    yield from ratios(job, size, words)


if __name__ == "__main__":
    report(measure())
