import pytest

from affectbench.actions.runs.plugins import check_plugin
from tests.support.corpora_and_plugins import write_plugin

PADS = """
def extract(self, w): return [np.abs(w).mean()]
def extract_batch(self, ws): return [[np.abs(w).sum() / max(map(len, ws))] for w in ws]
"""


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("body", "failures"),
    [
        ("def extract(self, w): return [w.std()]", set()),
        ("def extract(self, w): return [np.log(w.std())]", {"silent clip"}),
        ("def extract(self, w): return [np.arcsin(w).mean()]", {"loud clip"}),
        ("def extract(self, w): return [w[4000]]", {"short clip"}),
        ("def extract(self, w): return [1 / (len(w) < 160_000)]", {"long clip"}),
        ("def extract(self, w): return w[::160]", {"one width"}),
        ("def extract(self, w): return np.random.rand(3)", {"repeatable", "independent of its batch"}),
        ("names = 'a', 'b'\ndef extract(self, w): return [w.std()]", {"names"}),
        (PADS, {"independent of its batch"}),
    ],
)
def test_each_kind_of_fault_fails_its_own_check(tmp_path, body, failures):
    findings = check_plugin(write_plugin(tmp_path / "p.py", body))
    assert set(findings["check"][~findings["passed"]]) == failures
    assert findings["check"].iloc[-1] == "speed"


def test_the_plain_built_ins_pass():
    findings = check_plugin("logmel+mfbf0")
    assert findings["passed"].all() and findings["features"].nunique() == 2
