import dataclasses
import hashlib
import io
import json
import stat
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module

import pandas as pd
import pytest

import affectbench
from affectbench.actions.data.baselines import baselines_folder
from affectbench.corpora.synthetic import write_miniature

CLIP = "EmoGator-main/data/mp3/000005-02-1.mp3"


def archive(*members):
    """Each member is a name, or a name and the target of a link."""
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as tar:
        for name, *link in members:
            info = tarfile.TarInfo(name)
            if link:
                info.type, info.linkname = tarfile.SYMTYPE, str(link[0])
            else:
                info.size = len(name)
            tar.addfile(info, io.BytesIO(name.encode()))
    return out.getvalue()


def zipped(*members):
    """As `archive`, but a zip file."""
    with zipfile.ZipFile(out := io.BytesIO(), "w") as file:
        for name, *link in members:
            info = zipfile.ZipInfo(name)
            if link:
                info.external_attr = stat.S_IFLNK << 16
            file.writestr(info, str(link[0]) if link else name)
    return out.getvalue()


@pytest.fixture
def publish(monkeypatch):
    """Changes a built-in corpus's address or digest."""

    def change(corpus, **facts):
        module = import_module(f"affectbench.corpora.builtin.{corpus}")
        monkeypatch.setattr(module, "CORPUS", dataclasses.replace(module.CORPUS, **facts))

    return change


@pytest.fixture
def serve(tmp_path):
    """Puts bytes on a local server, and gives their address."""
    (folder := tmp_path / "served").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()

        def put(content, name="corpus.tar.gz"):
            (folder / name).write_bytes(content)
            return f"http://127.0.0.1:{server.server_port}/{name}"

        yield put
        server.shutdown()


def test_fetch_downloads_unpacks_and_imports_and_downloads_only_once(serve, shell, tmp_path):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz", compresslevel=1) as tar:
        tar.add(write_miniature("hi-kia", tmp_path / "original"), "hi_kia")
    url = serve(out.getvalue())
    first = shell("data", "fetch", "hi-kia", "--url", url, "--format", "json")
    assert json.loads(first.stdout)["splits"]["all"] == {
        "clips": 128,
        "speakers": 8,
        "labelled": 128,
        "audio": 128,
    }
    assert f"Downloading {url}" in first.stderr
    clip = "wav/F5_S01_1_a.wav"
    assert (tmp_path / "workspace/corpora/hi-kia/hi_kia" / clip).read_bytes() == (
        tmp_path / "original" / clip
    ).read_bytes()
    assert shell("data", "fetch", "hi-kia", "--url", serve(b""), "--format", "json").stdout == first.stdout


@pytest.mark.parametrize("pack", [archive, zipped])
def test_links_in_an_archive_are_left_out(pack, serve, shell, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    shell("data", "fetch", "emogator", "--url", serve(pack([CLIP], ["link", outside], ["link/file"])))
    assert not any(outside.iterdir())


def wrong_checksum():
    content = archive([CLIP])
    return content[:-8] + bytes(4) + content[-4:]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda _: archive([CLIP], ["../../../../escaped"]), "leads out of its folder"),
        (lambda folder: archive([CLIP], [str(folder / "escaped")]), "leads out of its folder"),
        (lambda _: archive([CLIP])[:-12], "not a whole .zip or .tar.gz archive"),
        (lambda _: wrong_checksum(), "not a whole .zip or .tar.gz archive"),
        (lambda _: b"<html>Sign in</html>", "not a whole .zip or .tar.gz archive"),
        (lambda _: zipped([CLIP], ["../../../../escaped"]), "leads out of its folder"),
        (lambda folder: zipped([CLIP], [str(folder / "escaped")]), "leads out of its folder"),
        (lambda _: zipped([CLIP])[:-30], "not a whole"),
        (lambda _: zipped([CLIP]).replace(b".mp3PK", b".mp4PK", 1), "not a whole"),
        (lambda _: zipped([CLIP], [f"{CLIP}/inside"]), "not a whole"),
        (lambda _: archive(["README.md"]), "is not EmoGator"),
    ],
)
def test_a_bad_archive_is_refused_and_leaves_nothing(content, message, serve, shell, tmp_path):
    assert message in shell("data", "fetch", "emogator", "--url", serve(content(tmp_path)), status=1).stderr
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["corpus.tar.gz"]
    shell("data", "fetch", "emogator", "--url", serve(archive([CLIP])))


def test_a_missing_or_oversized_download_is_refused(serve, shell, monkeypatch):
    url = serve(archive([CLIP]))
    assert "404" in shell("data", "fetch", "emogator", "--url", url + ".gone", status=1).stderr
    monkeypatch.setattr("affectbench.corpora.download.MAX_ARCHIVE_BYTES", 100)
    assert "the limit for a download" in shell("data", "fetch", "emogator", "--url", url, status=1).stderr


def test_a_licensed_corpus_is_pointed_to_import(shell):
    assert "data import hume-vb FOLDER" in shell("data", "fetch", "hume-vb", status=1).stderr


def test_a_zip_that_unpacks_past_the_limit_is_refused(serve, shell, monkeypatch):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr(CLIP, bytes(100_000))
    monkeypatch.setattr("affectbench.corpora.download.MAX_ARCHIVE_BYTES", 10_000)
    assert "the limit" in shell("data", "fetch", "emogator", "--url", serve(out.getvalue()), status=1).stderr


def test_an_archive_must_have_its_published_md5(serve, shell, publish, tmp_path):
    content = zipped(["Actor_01/03-01-01-01-01-01-01.wav"])
    refusal = shell("data", "fetch", "ravdess", "--url", serve(content), status=1).stderr
    assert "is not the published archive" in refusal
    assert not any((tmp_path / "workspace/corpora").iterdir())
    publish("ravdess", archive_md5=hashlib.md5(content).hexdigest())
    messages = shell("data", "fetch", "ravdess", "--url", serve(content)).stderr
    assert messages.index("CC BY-NC-SA 4.0") < messages.index("Downloading")


def digest_of_one(path):
    """`archive` gives each file its own path as content."""
    line = f"{hashlib.sha256(path.encode()).hexdigest()}  {path.rpartition('/')[2].removesuffix('.wav')}\n"
    return hashlib.sha256(line.encode()).hexdigest()


def test_a_repository_must_have_its_recordings_however_it_is_packed(serve, shell, publish):
    clip = "URDU-Dataset-4b546d4/Angry/SM1_F10_A010.wav"
    publish("urdu", recordings_sha256=digest_of_one(clip))
    for wrong in (archive([f"other/{clip}"]), archive([clip], ["Sad/SM1_F1_S01.wav"])):
        refusal = shell("data", "fetch", "urdu", "--url", serve(wrong), status=1).stderr
        assert "does not hold the published recordings" in refusal
    shell("data", "fetch", "urdu", "--url", serve(zipped([clip], ["README.md"])))


def test_a_suite_goes_on_after_a_failure_and_then_fetches_only_what_is_missing(serve, shell, publish):
    clips = {
        "emodb": "03a01Fa.wav",
        "ravdess": "03-01-01-01-01-01-01.wav",
        "urdu": "SM1_F10_A010.wav",
        "ased": "a5-03-01-02-50.wav",
        "turev": "1358_sk_beste.wav",
        "nemo": "EB0_anger_1.wav",
    }
    for corpus, clip in clips.items():
        url = serve(archive([f"all/{clip}"]), corpus)
        publish(corpus, url=url, archive_md5=None, recordings_sha256=digest_of_one(f"all/{clip}"))
    serve(b"<html>Busy</html>", "ravdess")
    assert "multilingual lacks 1 corpus" in shell("data", "fetch", "multilingual", status=1).stderr
    serve(archive([f"all/{clips['ravdess']}"]), "ravdess")
    again = shell("data", "fetch", "multilingual", "--format", "json")
    assert again.stderr.count("Downloading") == 1
    assert {row["corpus"]: row["clips"] for row in json.loads(again.stdout)} == dict.fromkeys(clips, 1)


@pytest.mark.parametrize("fetched", ["urdu", "urdu-alone"])
def test_after_a_fetch_the_baselines_are_on_the_boards(serve, shell, publish, tmp_path, fetched):
    names = baselines_folder() / "urdu" / "log-mel-spectrum" / "seed-0.csv"
    clips = [[f"all/{name}.wav"] for name in pd.read_csv(names)["id"]]
    publish("urdu", url=serve(archive(*clips)), recordings_sha256=None)
    affectbench.import_corpus("urdu", names)  # As the demo does, so that only the audio is missing.
    (tmp_path / "workspace" / "tasks").mkdir(exist_ok=True)
    (tmp_path / "workspace" / "tasks" / "urdu-alone.toml").write_text('tasks = ["urdu", "cross-urdu"]')
    assert "baselines to the board of urdu" in shell("data", "fetch", fetched).stderr
    assert affectbench.clips("urdu")["audio"].count() == 400
    for task in ("urdu", "cross-urdu"):
        assert "Whisper small, all layers" in [row.name for row in affectbench.board(task).rows]
    affectbench.withdraw("urdu", "Log-mel spectrum")
    assert "baseline" not in shell("data", "fetch", fetched).stderr


def test_an_unknown_name_suggests_corpora_and_suites(shell):
    assert '"multilingual"' in shell("data", "fetch", "multilingal", status=1).stderr
