import json
import os
import subprocess
import sys
from pathlib import Path

import click
import pytest

import affectbench
from affectbench.cli.main import cli
from tests.support.studies import guesses, open_study, study_clips


def imported_by(*words):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "affectbench", *words], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_imports_none_of_the_libraries():
    assert not imported_by("--help") & {"numpy", "pandas", "pydantic", "sqlalchemy", "rich", "streamlit"}


def test_scoring_against_a_label_file_imports_no_store_and_no_model(tmp_path):
    clips = study_clips().eval("Valence = heat / 7\nArousal = glow / 7")
    clips.assign(File_ID=range(len(clips)))[["File_ID", "split", "Valence", "Arousal"]].to_csv(
        tmp_path / "a.csv"
    )
    modules = imported_by("score", "avb-two", tmp_path / "a.csv", "--labels", tmp_path / "a.csv")
    assert "pandas" in modules
    assert not modules & {"sqlalchemy", "scipy", "sklearn", "torch"}


def test_every_public_name_loads():
    assert all(callable(getattr(affectbench, name)) for name in affectbench.__all__)


def test_making_and_listing_a_workspace_import_neither_alembic_nor_scipy(tmp_path):
    study_clips().to_csv(file := tmp_path / "a.csv", index=False)
    modules = imported_by("data", "import", "table", file, "--name", "own")
    modules |= imported_by("tasks") | imported_by("entries", "list")
    assert "sqlalchemy" in modules
    assert not modules & {"alembic", "scipy"}


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["bord"], 2, 'Did you mean "board"'),
        (["score", "avb-high"], 2, "FILE"),
        (["score", "avb-hig", "a.csv"], 1, 'Did you mean "avb-high"'),
        (["score", "avb-high", "a.csv"], 1, "--labels"),
        (["score", "avb", "a.csv"], 1, "avb-high, avb-two"),
        (["score", "avb-high", "a.csv", "--labels", "absent.csv"], 1, "absent.csv"),
        (["board", "emogator"], 1, "data import"),
        (["entries", "withdraw", "emogator", "a"], 1, "unknown emogator entry"),
    ],
)
def test_a_mistake_gets_a_message_and_the_right_status(shell, words, status, message):
    result = shell(*words, status=status)
    assert message in result.stderr
    assert result.stdout == ""


def test_the_workspace_may_be_named_anywhere_in_a_command(shell, tmp_path):
    study_clips().to_csv(file := tmp_path / "a.csv", index=False)
    words = ["data", "import", "table", file, "--name=own"]
    for place in range(len(words) + 1):
        folder = tmp_path / str(place)
        shell(*words[:place], "--workspace", folder, *words[place:])
        assert '"own"' in shell("data", "list", "--format", "json", f"--workspace={folder}").stdout
    assert not (tmp_path / "workspace").exists()


def test_every_command_takes_the_workspace(shell):
    def paths(group, before):
        for name in group.list_commands(context := click.Context(group)):
            yield [*before, name]
            if isinstance(command := group.get_command(context, name), click.Group):
                yield from paths(command, [*before, name])

    for words in (*paths(cli, []), ["data", "import", "emodb"]):
        assert "Usage:" in shell(*words, "--workspace", "elsewhere", "--help").stdout


def test_a_task_is_described_with_its_header(shell):
    assert "\nFileName,EmoAct,EmoVal,EmoDom\n" in shell("tasks", "msp-dimensional").stdout
    assert "msp-dimensional" in [row["name"] for row in json.loads(shell("tasks", "--format", "json").stdout)]


def test_a_filled_in_template_is_a_valid_submission(shell, tmp_path):
    open_study(tmp_path / "workspace", study_clips())
    (tmp_path / "a.csv").write_text(shell("tasks", "mood", "--template").stdout.replace(",\n", ",calm\n"))
    assert affectbench.score("mood", tmp_path / "a.csv").score == 0.25


def test_an_entry_is_described_and_shown_in_plain_words(shell, tmp_path):
    open_study(tmp_path / "workspace", clips := study_clips())
    affectbench.submit("heat", guesses(clips, "heat"), "a", description="old")
    assert 'It was "old"' in shell("entries", "describe", "heat", "a", "new words").stderr
    shown = [line.split() for line in shell("entries", "show", "heat", "a").stdout.splitlines()]
    assert ["description", "new", "words"] in shown and ["marks", "single", "run"] in shown


def test_what_native_code_prints_stays_out_of_the_results():
    script = """
import os, click
from affectbench.cli import main
main.cli = lambda **_: (os.system("echo noise"), click.echo("result"), print("more"))
main.main()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("result\nmore\n", "noise\n")


def test_redirected_output_is_utf_8_under_a_windows_code_page(tmp_path):
    open_study(tmp_path / "workspace", clips := study_clips())
    affectbench.submit("heat", guesses(clips, "heat"), "Łódź 声")
    command = [sys.executable, "-m", "affectbench", "board", "heat"]
    done = subprocess.run(command, capture_output=True, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert "Łódź 声" in done.stdout.decode(), done.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("words", ["tasks", "--help"])
def test_output_to_a_full_disk_is_one_plain_error(words):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "affectbench", words], stdout=full, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (1, b"error: No space left on device\n")


@pytest.mark.parametrize("words", ["entries export heat a --to out", "report out"])
def test_a_folder_that_cannot_be_filled_is_named_and_left_without_drafts(tmp_path, words):
    open_study(tmp_path / "workspace", clips := study_clips(speakers=200))
    affectbench.submit("heat", guesses(clips, "heat"), "a")
    command = f"ulimit -f 80; exec {sys.executable} -m affectbench {words}"
    done = subprocess.run(["bash", "-c", command], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr[:10]) == (1, "error: out")
    assert not [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
