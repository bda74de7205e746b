"""Every command that a page shows is run, from another folder and with another default workspace."""

import re
import shlex
import shutil
import subprocess

import pytest

import affectbench
from affectbench.access.viewers import open_workspace
from affectbench.actions.data import fetching
from affectbench.cli.main import cli
from affectbench.corpora.registry import CORPORA, builtin_corpus
from affectbench.leaderboard.views.pages import VIEWS
from benchmark.fixtures.entries import add_entry
from tests.support.filled_workspace import add_corpus
from tests.support.page_reading import read

WITHOUT_WORKSPACE = re.compile(rf"affectbench ({'|'.join(cli.list_commands(None))})\b.*")


@pytest.fixture
def served(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield tmp_path / "Zoë's $boards"
    assert not (tmp_path / "workspace").exists() and not (tmp_path / "demo-workspace").exists()


def commands_on(page):
    assert not WITHOUT_WORKSPACE.findall(page.text), page.text
    blocks = ("".join(block.itertext()) for block in page.tree.iter("pre"))
    return [line for block in blocks for line in block.splitlines() if "affectbench" in line]


def commands_about(folder, task, **settings):
    workspace = open_workspace(folder)
    pages = [read(workspace, name, task, **settings) for name in VIEWS if name != "overview"]
    return list(dict.fromkeys(line for page in pages for line in commands_on(page)))


def arguments(command):
    words = shlex.split(command)
    return words[words.index("--workspace") :]


def test_the_first_command_of_an_empty_workspace_fills_its_first_page(served):
    first = commands_on(read(open_workspace(served), "overview"))[0]
    subprocess.run(first, shell=True, check=True, capture_output=True)
    page = read(open_workspace(served), "overview")
    assert page.rows and "synthetic" not in "".join(page.tree.find("h1").itertext())


def test_the_commands_lead_from_nothing_to_a_baseline_under_noise(served, shell, recordings, monkeypatch):
    def download(corpus, url, folder):
        folder.mkdir(parents=True)
        for path in (recordings / "emodb/wav").glob("1[34]a01[WN]*"):
            shutil.copy(path, folder)

    monkeypatch.setattr(fetching, "_download", download)
    fetch, run = commands_on(read(open_workspace(served), "overview"))[1:]
    assert commands_about(served, None) == [fetch]
    shell(*arguments(fetch))
    assert commands_on(read(open_workspace(served), "overview")) == [fetch, run]
    on_empty_pages = commands_about(served, "emodb-loso")
    for command in [run, *on_empty_pages]:
        shell(*arguments(command))
    for condition in ("clean", "snr10"):
        (row,) = affectbench.board("emodb-loso", condition=condition, workspace=served).rows
        repeat, *others = commands_about(served, "emodb-loso", entry=row.name, condition=condition)
        assert condition == "clean" or re.search("--conditions (all|.*snr10)", repeat)
        for command in (repeat, *others):
            shell(*arguments(command))


def test_each_task_s_command_gets_its_corpus(served, shell, tmp_path, monkeypatch):
    """A corpus that has no miniature gets as far as reading its folder, which is empty."""
    monkeypatch.setattr(fetching, "_download", lambda corpus, url, folder: fill(corpus, folder))

    def fill(corpus, folder):
        folder.mkdir(parents=True)
        return affectbench.write_miniature(corpus, folder) if builtin_corpus(corpus).miniature else folder

    workspace = open_workspace(served)
    tasks = workspace.catalogue.everything
    commands = {
        line
        for task in tasks
        for name in ("board", "task")
        for line in commands_on(read(workspace, name, task))
    }
    commands |= {*commands_about(served, "multilingual"), *commands_about(served, "iemocap")}
    assert len(commands) == len({task.corpus for task in workspace.catalogue.tasks.values()})
    for command in sorted(commands):
        words = arguments(command)
        (corpus,) = set(CORPORA) & set(words)
        words = [fill(corpus, tmp_path / corpus) if word == "FOLDER" else word for word in words]
        if builtin_corpus(corpus).miniature:
            shell(*words)
            assert corpus in workspace.corpora()
        else:
            assert str(tmp_path) in shell(*words, status=1).stderr


def test_a_visitor_is_shown_the_command_and_no_path(served):
    workspace = add_corpus(served, "hi-kia")
    command = "affectbench run hikia-loso --features logmel --name 'a: affectbench run'"
    add_entry(workspace, "hikia-loso", "mine", 0.2, seeds=1, command=command)
    local, visitor = (
        read(viewer, "entry", "hikia-loso", entry="mine") for viewer in (workspace, workspace.as_visitor())
    )
    assert arguments(local.tree.findtext(".//pre/code")) == [
        "--workspace",
        str(served),
        *shlex.split(command)[1:],
    ]
    assert visitor.tree.findtext(".//pre/code") == command and served.name not in visitor.text
