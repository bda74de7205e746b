import pytest

from tests.support.corpora_and_plugins import write_plugin


def test_a_failed_check_is_shown_and_sets_the_exit_status(tmp_path, shell):
    spec = write_plugin(tmp_path / "p.py", "def extract(self, w): return [w[4000]]")
    result = shell("plugins", "check", spec, status=1)
    assert "FAILED" in result.stdout and "p.py, line 6" in result.stdout
    assert "failed 1 check: short clip" in result.stderr


@pytest.mark.parametrize("name", ["../out", "9lives", "logmel", "taken", "a b", "x-"])
def test_a_new_plugin_overwrites_nothing_and_needs_a_usable_name(tmp_path, shell, monkeypatch, name):
    (tmp_path / "here/taken").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "here")
    shell("plugins", "new", name, status=1)
    assert [path.name for path in tmp_path.rglob("*")] == ["here", "taken"]
