"""Small labelled corpora with seeded predictions, for tests of scoring, the store and boards."""

import numpy as np
import pandas as pd

from affectbench.access.viewers import open_workspace
from affectbench.actions.data.manifests import store_manifest
from affectbench.corpora.manifest import Manifest

CLASSES = ["calm", "cross", "glad", "None"]
TASKS = {
    "mood": f'corpus = "study"\ntargets = ["mood"]\nclasses = {CLASSES}\nmetrics = ["uar", "wa"]\n',
    "heat": 'corpus = "study"\ntargets = ["heat", "glow"]\nrange = [1, 7]\nmetrics = ["ccc"]\n',
    "both": 'tasks = ["mood", "heat"]\n',
}
TARGETS = {"mood": ["mood"], "heat": ["heat", "glow"]}


def study_clips(speakers=8, seed=0):
    """Test clips of unequal speakers."""
    random = np.random.default_rng(seed)
    speaker = random.permutation(np.repeat(np.arange(speakers), random.integers(10, 30, speakers)))
    return pd.DataFrame(
        {
            "id": [f"c{number:04}" for number in range(len(speaker))],
            "audio": pd.Series([None] * len(speaker), dtype="str"),
            "speaker": [f"s{number}" for number in speaker],
            "split": "test",
            "gender": np.array(["female", "male"])[speaker % 2],
            "mood": random.choice(CLASSES, len(speaker), p=[0.5, 0.25, 0.15, 0.1]),
            "heat": random.uniform(1, 7, len(speaker)),
            "glow": random.uniform(1, 7, len(speaker)),
        }
    )


def write_tasks(folder):
    (folder / "tasks").mkdir(parents=True, exist_ok=True)
    for name, text in TASKS.items():
        (folder / "tasks" / f"{name}.toml").write_text(text)


def open_study(folder, clips, **manifest):
    """A workspace with the tasks `mood` and `heat`, the suite `both`, and these clips."""
    write_tasks(folder)
    store_manifest(Manifest("study", clips, **manifest), replace=True, workspace=folder)
    return open_workspace(folder)


def guesses(clips, task, error=0.5, seed=0, runs=1):
    """A table for each run, in shuffled order. A higher `error` scores lower."""
    tables = []
    for run in range(runs):
        random = np.random.default_rng([seed, run])
        table = clips[["id", *TARGETS[task]]].copy()
        if task == "mood":
            table["mood"] = np.where(
                random.random(len(clips)) < error, random.choice(CLASSES, len(clips)), clips["mood"]
            )
        else:
            table[TARGETS[task]] += random.normal(0, 2 * error, (len(clips), 2))
        tables.append(table.sample(frac=1, random_state=run))
    return tables
