import io
import json
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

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


@pytest.fixture
def serve(tmp_path):
    """Puts bytes on a local server, and gives their address."""
    (folder := tmp_path / "served").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()

        def put(content):
            (folder / "corpus.tar.gz").write_bytes(content)
            return f"http://127.0.0.1:{server.server_port}/corpus.tar.gz"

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


def test_links_in_an_archive_are_left_out(serve, shell, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    shell("data", "fetch", "emogator", "--url", serve(archive([CLIP], ["link", outside], ["link/file"])))
    assert not any(outside.iterdir())


def wrong_checksum():
    content = archive([CLIP])
    return content[:-8] + bytes(4) + content[-4:]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda _: archive([CLIP], ["../../../../escaped"]), "leads out of its folder"),
        (lambda folder: archive([CLIP], [str(folder / "escaped")]), "leads out of its folder"),
        (lambda _: archive([CLIP])[:-12], "not a whole .tar.gz archive"),
        (lambda _: wrong_checksum(), "not a whole .tar.gz archive"),
        (lambda _: b"<html>Sign in</html>", "not a whole .tar.gz archive"),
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
