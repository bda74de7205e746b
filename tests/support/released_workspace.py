"""A workspace as a killed command of the first release left it: everything is in `affectbench.db-wal`.

It holds `study_clips()`, and `guesses` with the seeds below. It is never rewritten.
"""

import shutil
from pathlib import Path

from affectbench.access.viewers import open_workspace
from tests.support.studies import guesses, study_clips

CLIPS = study_clips()
ENTRIES = {
    "first": ("mood", 0, 1),
    "three seeds": ("mood", 1, 3),
    "later": ("mood", 2, 1),
    "two seeds": ("heat", 3, 2),
}
"""Each entry's task, the seed of its guesses and its number of runs."""


def released_workspace(folder):
    return open_workspace(shutil.copytree(Path(__file__).parents[1] / "store" / "workspace_with_wal", folder))


def sent(name):
    """The tables that were submitted as this entry."""
    task, seed, runs = ENTRIES[name]
    return guesses(CLIPS, task, seed=seed, runs=runs)
