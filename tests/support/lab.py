"""A workspace for runs that need no audio."""

import numpy as np

from affectbench.access.viewers import open_workspace
from affectbench.actions.data.manifests import store_manifest
from affectbench.actions.runs.stored_results import entry_origin
from affectbench.scoring.reference import reference_of
from tests.support.training_examples import manifest

KINDS = 'corpus = "made-up"\ntargets = ["kind"]\nclasses = ["a", "b", "c"]\nmetrics = ["uar", "wa"]\n'
TASKS = {
    "kinds": KINDS,
    "left-out": KINDS + 'protocol = "leave-one-speaker-out"',
    "values": 'corpus = "made-up"\ntargets = ["x", "y"]\nrange = [1, 7]\nmetrics = ["ccc"]',
}


class Lab:
    """A workspace with a made-up corpus, whose features' first column is the clip's number."""

    def __init__(self, path):
        self.workspace, self.corpus = open_workspace(), manifest()
        (self.workspace.path / "tasks").mkdir(parents=True)
        for name, text in TASKS.items():
            (self.workspace.path / "tasks" / f"{name}.toml").write_text(text)
        store_manifest(self.corpus)
        self.file = path / "features.npz"
        self.features = f"precomputed,path={self.file}"
        self.write_features(seed=0)

    def write_features(self, seed):
        noise = np.random.default_rng(seed).normal(size=(120, 3))
        self.matrix = np.column_stack([np.arange(120), np.eye(3)[np.arange(120) % 3] + noise]).astype("f4")
        np.savez(self.file, ids=self.corpus.clips["id"].to_numpy(str), features=self.matrix)

    def origin(self, task, name, split=None):
        reference = reference_of(self.workspace.catalogue.task(task), self.corpus, split)
        return entry_origin(self.workspace, reference, name)
