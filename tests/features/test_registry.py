import subprocess
import sys

import pytest

from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.features.extractors.mel import LogMel
from affectbench.features.registry import load_features
from tests.support.corpora_and_plugins import stream, write_clips, write_plugin

EXTRACT = "\ndef extract(self, w): return w[:1]"


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ("logmell", 'Did you mean "logmel"'),
        ("logmel,band=3", 'Did you mean "bands"'),
        ("logmel,bands=0", "from 1 to 80"),
        ("mfbf0,bands=3", "unknown mfbf0 setting"),
        ("precomputed", "needs the setting path"),
        ("precomputed,path=absent.npz", "no file or folder"),
        ("p.py", "p.py:Class"),
        ("p.py:Mien", 'Did you mean "Mine"'),
        ("p.py:np", "not a subclass"),
        ("p.py:Extractor", "abstract"),
        ("absent.py:Mine", "no plugin file"),
        ("absent.module:Mine", "no module"),
        ("numpy:array", "numpy is not a plugin"),
        ("hear,module=pandas.io", "pandas is not a plugin"),
        ("affectbench.features.extractors.mel:Mine", "affectbench is not a plugin"),
        (LogMel(), "named in text"),
        (":Mine", "no module"),
        ("broken.py:Mine", r"SyntaxError.*broken\.py, line 1"),
        ("needy.py:Mine", r"No module named 'absent'.*needy\.py, line 2: import absent"),
        ("plain.py:Mine,n=2", "Put @dataclass above it"),
        ("saved.npz", "write precomputed,path=saved.npz"),
        ("rate.py:Mine", "sample_rate must be"),
    ],
)
def test_a_wrong_spec_is_refused_with_its_cause(tmp_path, monkeypatch, spec, reason):
    monkeypatch.chdir(tmp_path)
    write_plugin(tmp_path / "p.py", EXTRACT)
    write_plugin(tmp_path / "rate.py", "sample_rate = 16" + EXTRACT)
    (tmp_path / "plain.py").write_text((tmp_path / "p.py").read_text().replace("@dataclass", ""))
    (tmp_path / "saved.npz").touch()
    (tmp_path / "broken.py").write_text("class Mine(")
    (tmp_path / "needy.py").write_text("\nimport absent")
    with pytest.raises(Refused, match=reason):
        load_features(spec)


@pytest.mark.parametrize(
    ("target", "name"), [("mel:LogMel,bands=3", "logmel,bands=3"), ("prosody:Prosody", "prosody")]
)
def test_a_built_in_extractor_goes_by_its_class_too(target, name):
    (by_class,), (by_name,) = load_features(f"affectbench.features.extractors.{target}"), load_features(name)
    assert (by_class.spec, by_class.prepare()) == (by_name.spec, by_name.prepare())


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr("affectbench.base.extras.find_spec", lambda name: None)
    with pytest.raises(Refused, match='egemaps needs the "opensmile" extra'):
        load_features("logmel+egemaps")


def test_a_plugin_declares_its_licence_and_corpora(tmp_path):
    spec = write_plugin(tmp_path / "p.py", "licence = 'CC0'\ntrained_on = ('emodb')" + EXTRACT)
    assert [(part.licence, part.trained_on) for part in load_features(f"{spec}+logmel")] == [
        ("CC0", ("emodb",)),
        ("MIT", ()),
    ]


@pytest.mark.parametrize("method", ["prepare", "load"])
def test_a_failure_in_setting_up_names_its_line(tmp_path, method):
    spec = write_plugin(tmp_path / "p.py", f"def {method}(self): open('absent.bin')" + EXTRACT)
    with pytest.raises(Refused, match=r"FileNotFoundError.*p\.py, line 6"):
        stream(spec, write_clips(tmp_path, 1), tmp_path)


def test_a_plugin_gets_audio_at_its_own_rate_and_the_device(tmp_path):
    body = "sample_rate = 8000\ndef extract(self, w): return [len(w), self.device == 'auto']"
    found = stream(write_plugin(tmp_path / "p.py", body), write_clips(tmp_path, 1), tmp_path).matrix()
    assert found.tolist() == [[850, 1]]


def test_settings_that_hold_functions_sets_or_long_arrays_have_one_identity_for_each_value(tmp_path):
    body = """
        from dataclasses import field
        import os
        pool: object = lambda frames: frames
        kinds: dict = field(default_factory=lambda: {"voiced": set("abcdefgh")})
        taps: np.ndarray = field(default_factory=lambda os=os: np.eye(2000)[int(os.environ["TAP"])])
        def extract(self, w): return w[:1]
    """
    spec = write_plugin(tmp_path / "p.py", body)
    code = f"from affectbench.features.registry import *; print(load_features({spec!r})[0].prepare())"
    first, again, other = (
        subprocess.check_output([sys.executable, "-c", code], env={"TAP": tap, "PYTHONHASHSEED": seed})
        for tap, seed in (("900", "1"), ("900", "2"), ("901", "1"))
    )
    assert first == again != other


@pytest.mark.parametrize("made", ["(lambda gain: lambda w: gain * w)({})", "partial(np.clip, a_min={})"])
def test_a_function_among_the_settings_counts_with_the_values_that_it_holds(tmp_path, monkeypatch, made):
    value = made.format('__import__("os").environ["GAIN"]').replace(
        "partial", '__import__("functools").partial'
    )
    field = f'shape: object = __import__("dataclasses").field(default_factory=lambda: {value})'
    spec, identities = write_plugin(tmp_path / "p.py", field + EXTRACT), []
    for gain in "121":
        monkeypatch.setenv("GAIN", gain)
        identities.append(load_features(spec)[0].prepare())
    assert identities[0] == identities[2] != identities[1]


def test_a_setting_whose_value_cannot_be_told_is_refused(tmp_path):
    spec = write_plugin(tmp_path / "p.py", "noise: object = np.random.default_rng(0)" + EXTRACT)
    with pytest.raises(Refused, match=r"holds a Generator.*shapes_features"):
        load_features(spec)[0].prepare()


def test_a_path_in_quotes_may_hold_commas_and_plus_signs(tmp_path):
    spec = write_plugin(tmp_path / "c++, v2" / "p.py", "note: str = ''" + EXTRACT)
    plugin, built_in = load_features(f'"{spec}",note="a+b"+logmel')
    assert (plugin.factory.extractor.note, built_in.spec.name) == ("a+b", "logmel")
    assert load_features(str(plugin.spec))[0].spec == plugin.spec


@pytest.mark.parametrize(
    ("licence", "told"), [("cc-by-nc-4.0", True), ("Research only", True), ("Zinc 1", False)]
)
def test_a_licence_that_restricts_use_is_told_on_extracting(tmp_path, caplog, monkeypatch, licence, told):
    monkeypatch.setattr(log, "propagate", True)
    caplog.set_level("INFO", log.name)
    stream(
        write_plugin(tmp_path / "p.py", f"licence = '{licence}'" + EXTRACT),
        write_clips(tmp_path, 1),
        tmp_path,
    )
    assert (f"commercial use: {licence}" in caplog.text) == told
