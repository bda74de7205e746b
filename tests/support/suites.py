"""Suites over three small corpora and several protocols, and their test worked out by deleting rows."""

import warnings

import numpy as np
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, f1_score, mean_absolute_error

import affectbench
from affectbench.actions.data.manifests import store_manifest
from affectbench.corpora.manifest import Manifest
from tests.support.studies import CLASSES, guesses, study_clips


def _corpora():
    """Their ids and speakers' names are alike, although the clips and the people are not."""
    north, south, east = study_clips(6, seed=1), study_clips(4, seed=2), study_clips(5, seed=3)
    # A task that leaves cross and None out has no clip of s0, and one that leaves calm and glad out has none of s1.
    north.loc[north["speaker"] == "s0", "mood"] = "cross"
    north.loc[north["speaker"] == "s1", "mood"] = "glad"
    north.loc[:2, "speaker"] = None
    east["fold"] = east["speaker"].map({"s0": "1", "s1": "1", "s2": "2", "s3": "2", "s4": "3"})
    east["take"] = [str(number % 3) for number in range(len(east))]
    return {"north": north, "south": south, "east": east}


CORPORA = _corpora()
_MOOD = 'targets = ["mood"]\nmetrics = ["uar"]\nclasses = '
_HEAT = 'targets = ["heat", "glow"]\nrange = [1, 7]\nmetrics = ["mae"]\n'
TASKS = {
    "north-mood": f"{_MOOD}{CLASSES}\n",
    "north-mild": f'{_MOOD}["calm", "glad"]\nother_labels = "leave-out"\n',
    "north-harsh": f'{_MOOD}["cross", "None"]\nother_labels = "leave-out"\n',
    "south-mood": f'{_MOOD}{CLASSES}\nprotocol = "leave-one-speaker-out"\n',
    "east-mood": f'{_MOOD}{CLASSES}\nprotocol = "folds"\nover_folds = "mean"\n',
    "east-takes": f'{_MOOD}{CLASSES}\nprotocol = "folds"\nfold_column = "take"\n',
    "north-heat": _HEAT,
    "south-heat": f'{_HEAT}protocol = "leave-one-speaker-out"\n',
}
SUITES = {
    "world": ["north-mood", "south-mood", "east-mood"],
    "halves": ["north-mild", "north-harsh"],
    "mixed": ["north-mild", "south-mood", "north-harsh"],
    "errors": ["north-heat", "south-heat"],
    "familiar": ["north-mood", "east-takes"],
}
_KEPT = {"north-mild": ["calm", "glad"], "north-harsh": ["cross", "None"]}


def open_suites(folder, corpora=CORPORA):
    (folder / "tasks").mkdir(parents=True, exist_ok=True)
    for name, text in TASKS.items():
        (folder / "tasks" / f"{name}.toml").write_text(f'corpus = "{corpus_of(name)}"\n{text}')
    for name, tasks in SUITES.items():
        (folder / "tasks" / f"{name}.toml").write_text(f"tasks = {tasks}")
    for name in corpora:
        store_manifest(Manifest(name, CORPORA[name]), replace=True, workspace=folder)


def corpus_of(task):
    return task.partition("-")[0]


def clips_of(task):
    clips = CORPORA[corpus_of(task)]
    return clips[clips["mood"].isin(_KEPT.get(task, CLASSES))]


def enter(name, tasks, error, seed=0, runs=3, **options):
    """Submits an entry to each task, and returns its tables by task."""
    tables = {}
    for number, task in enumerate(tasks):
        kind = "heat" if task.endswith("heat") else "mood"
        tables[task] = guesses(clips_of(task), kind, error, 10 * seed + number, runs)
        if kept := _KEPT.get(task):
            tables[task] = [
                t.assign(mood=t["mood"].where(t["mood"].isin(kept), kept[0])) for t in tables[task]
            ]
        affectbench.submit(task, tables[task], name, **options)
    return tables


def slow_task_score(task, metric, clips, table):
    if task == "east-mood":
        return np.mean([slow_pooled(metric, fold, table) for _, fold in clips.groupby("fold")])
    return slow_pooled(metric, clips, table)


def slow_pooled(metric, clips, table):
    guessed = table.loc[clips.index]
    if metric == "mae":
        return mean_absolute_error(clips[["heat", "glow"]].to_numpy(), guessed[["heat", "glow"]].to_numpy())
    truth, guessed = (rows["mood"].map(CLASSES.index).to_numpy() for rows in (clips, guessed))
    with warnings.catch_warnings(action="ignore"):
        if metric == "uar":
            return balanced_accuracy_score(truth, guessed)
        return f1_score(truth, guessed, labels=np.unique(truth), average="macro", zero_division=0)


def _groups(clips):
    return clips["speaker"].fillna(clips["id"])


def slow_suite_test(metric, a, b):
    """The difference, and the p of the t-test and of the clear margin. Both have as many runs on every task."""

    def runs(side, corpus=None, group=None):
        scores = []
        for task, tables in side.items():
            clips = clips_of(task)
            if corpus_of(task) == corpus:
                clips = clips[_groups(clips) != group]
            scores.append([slow_task_score(task, metric, clips, table) for table in tables])
        return np.mean(scores, axis=0)

    speaker_terms = []
    for corpus in {corpus_of(task) for task in a}:
        scored = {row for task in a if corpus_of(task) == corpus for row in clips_of(task).index}
        sizes = _groups(CORPORA[corpus].loc[sorted(scored)]).value_counts()
        gaps = [runs(a, corpus, group).mean() - runs(b, corpus, group).mean() for group in sizes.index]
        speaker_terms.append(((len(sizes) - 1) * np.var(gaps), sizes.sum() ** 2 / (sizes**2).sum() - 1))
    sides = runs(a), runs(b)
    seed_terms = [(side.var(ddof=1) / len(side), len(side) - 1) for side in sides if len(side) > 1]

    def p(size, terms):
        variance = sum(v for v, _ in terms)
        return 2 * stats.t.sf(size / np.sqrt(variance), variance**2 / sum(v**2 / f for v, f in terms))

    low, high = sorted(sides, key=np.mean)
    margin = high.min() - low.max() - max(np.ptp(low), np.ptp(high))
    difference = sides[0].mean() - sides[1].mean()
    return difference, p(abs(difference), speaker_terms + seed_terms), p(max(margin, 0), speaker_terms)
