import json
import subprocess
import sys

import pytest

from affectbench.base.errors import Refused
from affectbench.features.registry import load_features
from tests.support.corpora_and_plugins import write_plugin


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays out a package's metadata as pip does."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    def lay_out(package, entry):
        (info := tmp_path / f"{package}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\nLicense-Expression: ISC\n")
        (info / "entry_points.txt").write_text(f"[affectbench.extractors]\n{entry}\n")

    write_plugin(tmp_path / "sound_plugin.py", "def extract(self, w): return w[:1]")
    (tmp_path / "broken_plugin.py").write_text("raise RuntimeError('no GPU')")
    lay_out("sound", "sound = sound_plugin:Mine")
    lay_out("broken", "broken = broken_plugin:Mine")
    lay_out("garbled", "no equals sign")
    return lay_out


def test_listing_imports_no_plugin_and_no_model(install):
    code = (
        "import sys; from affectbench.cli.main import cli\n"
        "cli(['plugins', 'list', '--format', 'json'], standalone_mode=False)\n"
        "assert not {'torch', 'transformers', 'opensmile', 'sound_plugin'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    rows = {row["name"]: row for row in json.loads(done.stdout)}
    assert {"broken", "egemaps", "w2v2-lr-vad", "words"} < rows.keys()
    assert (rows["sound"]["source"], rows["sound"]["licence"]) == ("sound 1.0", "ISC")
    assert b"garbled" in done.stderr


def test_a_broken_plugin_breaks_only_itself(install):
    assert type(load_features("sound")[0].factory.extractor).__name__ == "Mine"
    with pytest.raises(Refused, match=r"no GPU.*broken_plugin\.py, line 1"):
        load_features("broken")


def test_a_name_that_two_packages_claim_is_refused(install):
    install("rival", "sound = rival:Other")
    with pytest.raises(Refused, match="rival:Other, sound_plugin:Mine"):
        load_features("sound")
