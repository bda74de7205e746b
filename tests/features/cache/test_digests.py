import hashlib
import os
import time

import pytest

from affectbench.features.cache import digests


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a").write_bytes(b"one")
    return tmp_path / "a"


def digest(file):
    return digests.file_digests([str(file)], file.with_name("memo"))[0]


def test_an_untouched_file_is_not_read_again(file, monkeypatch):
    monkeypatch.setattr(digests, "_SETTLED_NS", -(10**9))
    digest(file)
    monkeypatch.delattr(hashlib, "file_digest")
    assert digest(file) == hashlib.sha256(b"one").digest()


def test_two_methods_share_a_memo_without_mixing(file, monkeypatch):
    monkeypatch.setattr(digests, "_SETTLED_NS", -(10**9))
    digest(file)
    other = digests.file_digests([str(file)], file.with_name("memo"), lambda path: bytes(32), "zeros")
    assert (other, digest(file)) == ([bytes(32)], hashlib.sha256(b"one").digest())


def test_a_change_shows_even_with_the_same_size_and_modification_time(file, monkeypatch):
    monkeypatch.setattr(digests, "_SETTLED_NS", -(10**9))
    digest(file)
    before = file.stat()
    time.sleep(0.02)
    file.write_bytes(b"two")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert digest(file) == hashlib.sha256(b"two").digest()


def test_a_file_written_a_moment_ago_is_not_remembered(file):
    digest(file)
    assert not file.with_name("memo").exists()


def test_a_damaged_memo_is_ignored(file, monkeypatch):
    monkeypatch.setattr(digests, "_SETTLED_NS", -(10**9))
    digest(file)
    memo = file.with_name("memo")
    memo.write_bytes(memo.read_bytes()[:-3] + b"bad")
    assert digest(file) == hashlib.sha256(b"one").digest()


def test_a_pipe_is_reported_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert digest(tmp_path / "pipe").strerror == "Not a file"
