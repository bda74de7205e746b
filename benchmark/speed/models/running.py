"""`run` with the linear head beside a scikit-learn script on the same features, and the commands around it."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from runpy import run_path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

import affectbench
from affectbench.features.precomputed import matching as precomputed
from benchmark.fixtures.label_files import hume_labels, write_hume
from benchmark.speed.timing import Ratio, best_of, command, python, recordings, report

READ = """
import numpy as np, pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import recall_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

saved = np.load("features.npz")
x = pd.DataFrame(saved["features"], saved["ids"], dtype=float)
classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=5000))
"""
SPLIT = """
labels = pd.read_csv("hume/labels/{}_info.csv", index_col="File_ID")
train, val = (labels[labels["Split"] == split].drop(columns="Split") for split in ("Train", "Val"))
"""
SCRIPTS = {
    "emodb-loso": """
y, speakers = [name[5] for name in x.index], [name[:2] for name in x.index]
score = recall_score(y, cross_val_predict(classifier, x, y, groups=speakers, cv=LeaveOneGroupOut()), average="macro")
""",
    "avb-high": SPLIT.format("high")
    + """
a = make_pipeline(StandardScaler(), Ridge()).fit(x.loc[train.index], train).predict(x.loc[val.index])
b = val.to_numpy()
score = np.mean(2 * ((a * b).mean(0) - a.mean(0) * b.mean(0)) / (a.var(0) + b.var(0) + (a - b).mean(0) ** 2))
""",
    "avb-type": SPLIT.format("type")
    + """
guesses = classifier.fit(x.loc[train.index], train["Voc_Type"]).predict(x.loc[val.index])
score = recall_score(val["Voc_Type"], guesses, average="macro")
""",
}


def _command(*words: object, workspace: Path | str = "workspace") -> None:
    command(workspace, *words)


def _untrained(run: Callable[..., object], repeats: int) -> tuple[float, Path]:
    """The best time of `run` in copies of the workspace, and the last of them."""
    times = []
    for _ in range(repeats):
        copy = shutil.copytree("workspace", Path(mkdtemp(dir="."), "copy"))
        precomputed._read.cache_clear()  # The script reads its file each time too.
        times.append(best_of(1, partial(run, workspace=copy)))
    return min(times), copy


def _beside_a_script(task: str, features: str, what: str, repeats: int) -> Iterator[Ratio]:
    Path("script.py").write_text(READ + SCRIPTS[task])
    shell = partial(_command, "run", task, "--features", features, "--head", "linear")
    call = partial(affectbench.run, task, features, "linear")
    for where, ours, theirs in (("shell", shell, python), ("Python", call, run_path)):
        baseline = best_of(repeats, partial(theirs, "script.py"))
        first, trained = _untrained(ours, repeats)
        yield Ratio(f"run {task}, {what}, {where}", "a scikit-learn script", baseline, first)
        again = best_of(repeats, partial(ours, workspace=trained))
        yield Ratio(f"run {task} again, {where}", "the same script", baseline, again)
    assert abs(call(workspace=trained)[0].score - run_path("script.py")["score"]) < 1e-3


def _beside_pandas(*commands: str) -> Iterator[Ratio]:
    """These have no rival. Any script that shows a table would begin so."""
    pandas = best_of(3, partial(python, "-c", "import pandas"))
    for words in commands:
        yield Ratio(words, "import pandas", pandas, best_of(2, partial(_command, *words.split())))


def _emodb(folder: Path) -> Iterator[Ratio]:
    _command("data", "import", "emodb", folder)
    for features, width in (("logmel", 64), ("compare", 6373)):
        _command("extract", "emodb", "--features", features, "--out", "features.npz")
        yield from _beside_a_script("emodb-loso", features, f"{width:,} cached features", 2)
    yield from _beside_pandas("plugins list", "plugins check logmel", "cache", "cache clear")


def _hume() -> Iterator[Ratio]:
    """Features are correlated, as an encoder's are, since that decides how many steps a classifier takes."""
    clips, random = hume_labels(), np.random.default_rng(0)
    _command("data", "import", "hume-vb", write_hume(Path("hume"), clips))
    for task, width in (("avb-high", 768), ("avb-type", 88)):
        features = random.standard_normal((len(clips), 64), np.float32) @ random.random(
            (64, width), np.float32
        )
        features += 4 * random.standard_normal(features.shape, np.float32)
        np.savez("features.npz", ids=clips["File_ID"].to_numpy(str), features=features)
        yield from _beside_a_script(task, "precomputed,path=features.npz", f"{width} precomputed features", 2)
    yield from _beside_pandas("run --recipe avb-wav2vec2 --plan")


def measure() -> Iterator[Ratio]:
    for timings in (partial(_emodb, recordings().resolve() / "emodb"), _hume):
        with TemporaryDirectory() as folder, chdir(folder):
            yield from timings()


if __name__ == "__main__":
    report(measure())
