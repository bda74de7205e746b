"""A workspace with every kind of board, on synthetic miniatures of the corpora."""

import affectbench
from affectbench.access.viewers import open_workspace
from affectbench.corpora.synthetic import write_miniature
from benchmark.fixtures.entries import add_entry

HOSTILE = "![x](/canary.png) <b>"
WORSE = '<img src="/canary.png"> <a href="http://canary.invalid/">%{x}</a> $x$ #000001 &amp;'


def add_corpus(workspace, corpus, **options):
    workspace = open_workspace(workspace)
    folder = write_miniature(corpus, workspace.path / "corpora" / corpus, **options)
    affectbench.import_corpus(corpus, folder, workspace=workspace)
    return workspace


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
