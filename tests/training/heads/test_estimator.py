import os
import textwrap

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

import affectbench
from affectbench import Refused
from affectbench.training import runner, scheduling
from tests.support.lab import KINDS, Lab

IMPORTS = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut, RandomizedSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
"""


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def head_in(lab, code):
    file = lab.file.with_name("mine.py")
    file.write_text(IMPORTS + textwrap.dedent(code))
    return f"{file}:head"


def run(lab, task, head, **options):
    """The entry, and its predictions by seed."""
    (score,) = affectbench.run(task, lab.features, head, **options)
    return affectbench.entry(task, score.name), affectbench.entry_predictions(task, score.name)


def fitted(lab, estimator, labels):
    """scikit-learn's own model of the train split, and the test split's features."""
    clips, matrix = lab.corpus.clips, lab.matrix.astype(float)
    train = clips["split"] == "train"
    model = make_pipeline(StandardScaler(), estimator).fit(matrix[train], clips.loc[train, labels])
    return model, matrix[clips["split"] == "test"]


@pytest.mark.parametrize(
    ("head", "estimator"),
    [
        ("sklearn.svm:SVC,C=10,gamma=auto", SVC(C=10, gamma="auto")),
        (
            "sklearn.linear_model:LogisticRegression,class_weight={0: 5}",
            LogisticRegression(class_weight={0: 5}),
        ),
    ],
)
def test_an_estimator_without_randomness_is_one_unmarked_run_of_scikit_learns_predictions(
    lab, head, estimator
):
    entry, runs = run(lab, "left-out", head, seeds=3)
    model, speakers = make_pipeline(StandardScaler(), estimator), lab.corpus.clips["speaker"]
    expected = cross_val_predict(
        model, lab.matrix.astype(float), np.arange(120) % 3, groups=speakers, cv=LeaveOneGroupOut()
    )
    assert runs[0]["kind"].tolist() == ["abc"[position] for position in expected]
    assert (entry.seeds, entry.marks) == ((0,), ())
    assert len(list(lab.workspace.models.iterdir())) == 10 + 1


@pytest.mark.parametrize(
    ("head", "estimator"),
    [("sklearn.svm:SVR", MultiOutputRegressor(SVR())), ("sklearn.linear_model:Ridge", Ridge())],
)
def test_a_regressor_predicts_every_target(lab, head, estimator):
    model, test = fitted(lab, estimator, ["x", "y"])
    np.testing.assert_allclose(run(lab, "values", head)[1][0][["x", "y"]], model.predict(test), atol=1e-5)


def test_each_seed_reaches_a_nested_random_state_also_in_another_process(lab, monkeypatch):
    monkeypatch.setattr(scheduling, "CLIPS_WORTH_PROCESSES", 0)
    monkeypatch.setattr(runner, "SECONDS_WORTH_PROCESSES", 0)
    head = head_in(
        lab,
        """
        class Forest(RandomForestClassifier):
            pass
        head = make_pipeline(FunctionTransformer(lambda x: x), Forest(random_state=42))
        """,
    )
    entry, _ = run(lab, "kinds", f"{head},forest__n_estimators=5", seeds=3)
    for seed, table in affectbench.entry_predictions("kinds", entry.name, probabilities=True).items():
        model, test = fitted(lab, RandomForestClassifier(5, random_state=seed), "kind")
        np.testing.assert_allclose(table[["a", "b", "c"]], model.predict_proba(test), atol=1e-3)
    assert entry.seeds == (0, 1, 2)


@pytest.mark.parametrize(
    "search",
    [
        "RandomizedSearchCV(LogisticRegression(), {'C': [1e-9, 1]}, n_iter=2, cv=2, scoring='neg_log_loss')",
        "GridSearchCV(LogisticRegression(), {'C': [1]}, cv=GroupKFold(2, shuffle=True))",
        "GridSearchCV(make_pipeline(LogisticRegression()), {'logisticregression': [LogisticRegression()]}, cv=2)",
    ],
)
def test_a_search_that_two_seeds_end_alike_is_not_taken_for_one_without_randomness(lab, search):
    entry, _ = run(lab, "kinds", head_in(lab, f"head = {search}"), seeds=3)
    assert len(list(lab.workspace.models.iterdir())) == 3
    assert entry.marks == ("single run",)


def test_one_run_of_an_estimator_that_hides_its_randomness_is_marked_and_repeatable(lab):
    head = head_in(
        lab,
        """
        class head(BaseEstimator):
            def fit(self, X, y):
                self.weights = np.random.normal(size=(X.shape[1], 3))
            def predict(self, X):
                return (X @ self.weights).argmax(1)
        """,
    )
    entry, runs = run(lab, "kinds", head)
    assert entry.marks == ("single run",)
    affectbench.clear_cache()
    assert run(lab, "kinds", head, name="again")[1][0].equals(runs[0])


@pytest.mark.parametrize(
    "search",
    [
        "GridSearchCV(Spy(), {'unused': [0, 1]})",
        "GridSearchCV(Spy(), {'unused': [0]}, cv=StratifiedKFold(3, shuffle=True))",
        "make_pipeline(FunctionTransformer(), GridSearchCV(Spy(), {'unused': [0]}, cv=LeaveOneGroupOut()))",
        "CalibratedClassifierCV(GridSearchCV(Spy(), {'unused': [0]}, cv=2), cv=2)",
        "StackingClassifier([('spy', Spy())], cv=20)",
    ],
)
def test_a_search_holds_out_whole_training_speakers(lab, search):
    log = lab.file.with_name("fits.txt")
    code = f"""
        class Spy(ClassifierMixin, BaseEstimator):
            def __init__(self, unused=0):
                self.unused = unused
            def fit(self, X, y):
                self.classes_ = np.unique(y)
                with open({str(log)!r}, "a") as log:
                    print(*np.rint(X[:, 0] * np.arange(72).std() + 35.5).astype(int), file=log)
                return self
            def predict_proba(self, X):
                return np.full((len(X), 3), 1 / 3)
            def predict(self, X):
                return np.zeros(len(X), int)
        head = {search}
        """
    run(lab, "kinds", head_in(lab, code))
    fits = [np.array(line.split(), int) for line in log.read_text().splitlines()]
    clips_of_speakers = np.array([np.bincount(clips // 12, minlength=6) for clips in fits])
    assert set(clips_of_speakers.ravel()) == {0, 12}


def test_an_edited_file_or_one_that_it_reads_gives_a_new_result(lab):
    setting = lab.file.with_name("C.txt")
    code = (
        f"def head(scale=1): return LogisticRegression(C=scale * float(open({str(setting)!r}).read()) * {{}})"
    )
    found = []
    for written, factor in (("1", 1), ("1", 1), ("1", 2), ("3", 2)):
        setting.write_text(written)
        head = head_in(lab, code.format(factor))
        os.utime(head.rpartition(":")[0], (0, 0))
        entry, _ = run(lab, "kinds", f"{head},scale=0.01")
        model, test = fitted(lab, LogisticRegression(C=0.01 * factor * float(written)), "kind")
        (table,) = affectbench.entry_predictions("kinds", entry.name, probabilities=True).values()
        np.testing.assert_allclose(table[["a", "b", "c"]], model.predict_proba(test), atol=1e-3)
        found.append(entry.name.partition("#")[2])
    assert found == ["", "", "2", "3"]


def test_the_answer_is_that_of_predict_where_the_probabilities_say_otherwise(lab):
    code = """
        class head(LogisticRegression):
            def predict(self, X):
                return np.where(X[:, 0] > 1.6, 2, super().predict(X))
        """
    _, runs = run(lab, "left-out", head_in(lab, code))
    assert set(runs[0]["kind"][-12:]) == {"c"} and set(runs[0]["kind"][:12]) == {"a", "b", "c"}


def test_what_cannot_be_a_head_is_refused_with_the_cause(lab):
    failing = head_in(lab, "class head(LogisticRegression):\n    def fit(self, X, y): return 1 / 0")
    for head, message in {
        "sklearn.svm:SVR": "is a regressor",
        "sklearn.svm:SVD": 'unknown estimator "SVD".*SV[CR]',
        "sklearn.svm:SVC,kernal=rbf": 'setting "kernal".*kernel',
        "sklearn.svm:SVC,C=ten": "'C' parameter",
        "sklearn.svm:SVC,random_state=1": "use --seeds",
        "sklearn.decomposition:PCA": "not a scikit-learn estimator",
        "sklearn.datasets:load_iris": "not a scikit-learn estimator",
        "sklearn.svn:SVC": "No module named 'sklearn.svn'",
        "absent.py:head": "no plugin file",
        "SVC": "sklearn.svm:SVC",
        failing: r"ZeroDivisionError.*mine.py, line 11",
    }.items():
        with pytest.raises(Refused, match=f"(?s){message}"):
            affectbench.run("kinds", lab.features, head)


def test_a_task_file_cannot_name_code_as_its_head(lab):
    head = head_in(lab, "raise SystemExit('it ran')")
    (lab.workspace.path / "tasks" / "coded.toml").write_text(f"{KINDS}head = '{head}'")
    with pytest.raises(Refused, match="never runs code"):
        affectbench.run("coded", lab.features)
