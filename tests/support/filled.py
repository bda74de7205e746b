"""A workspace with every kind of board, on synthetic miniatures of the corpora."""

import numpy as np
import pandas as pd

import affectbench
from affectbench.access.viewers import open_workspace
from affectbench.actions.entries.submitting import store_runs
from affectbench.corpora.synthetic import write_miniature
from affectbench.features.distortion.conditions import conditions
from affectbench.scoring.reference import reference_of
from affectbench.store.origin import Origin

HOSTILE = "![x](/canary.png) <b>"
WORSE = '<img src="/canary.png"> <a href="http://canary.invalid/">%{x}</a> $x$ #000001 &amp;'


def add_corpus(workspace, corpus, **options):
    workspace = open_workspace(workspace)
    folder = write_miniature(corpus, workspace.path / "corpora" / corpus, **options)
    affectbench.import_corpus(corpus, folder, workspace=workspace)
    return workspace


def reference(workspace, task, split=None):
    found = workspace.catalogue.task(task)
    return reference_of(found, workspace.manifest(found.corpus), split)


def guesses(clips, error, seed=0):
    """A submission for a reference: that share of classes drawn at random, or that much noise in each value."""
    random, task = np.random.default_rng(seed), clips.task
    if task.classes:
        drawn = random.integers(len(task.classes), size=len(clips))
        values = np.array(task.classes)[np.where(random.random(len(clips)) < error, drawn, clips.truth), None]
    else:
        noise = random.normal(0, 3 * error * clips.truth.std(axis=0), clips.truth.shape)
        values = np.clip(clips.truth + noise, *task.range)
    return pd.DataFrame({task.id_column: clips.ids, **dict(zip(task.targets, values.T, strict=True))})


def add_entry(workspace, task, name, error, seeds=3, under="clean", first_seed=0, **origin):
    clips = reference(workspace, task)
    runs = {
        condition.key: {s: guesses(clips, error + 0.1 * i, first_seed + 100 * i + s) for s in range(seeds)}
        for i, condition in enumerate(conditions(under))
    }
    store_runs(workspace, clips, name, runs, Origin(**origin))


def fill(folder):
    """Hi,KIA with listeners, conditions and every mark, and the A-VB suite."""
    workspace = add_corpus(add_corpus(folder, "hi-kia"), "hume-vb")
    add_entry(workspace, "hikia-loso", "best", 0.15, under="all", command="affectbench run hikia-loso")
    add_entry(workspace, "hikia-loso", "close", 0.2, under="all", first_seed=10, trained_on=("hi-kia",))
    add_entry(workspace, "hikia-loso", HOSTILE, 0.6, seeds=1, first_seed=20, description=HOSTILE + WORSE)
    add_entry(
        workspace, "hikia-loso", WORSE, 0.8, under="clean,snr0", first_seed=30, selected_on_scored_split=True
    )
    for task in workspace.catalogue.find("avb").tasks:
        add_entry(workspace, task, "best", 0.1)
        add_entry(workspace, task, HOSTILE, 0.6, first_seed=10)
    add_entry(workspace, "avb-two", "only two", 0.9, seeds=1)
    return workspace
