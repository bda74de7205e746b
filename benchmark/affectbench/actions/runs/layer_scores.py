"""The score of each layer of an encoder."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import field_serializer

from affectbench.access.viewers import WorkspaceLike, open_workspace
from affectbench.actions.runs.planning import Options, Planner
from affectbench.base.display import displayed
from affectbench.base.errors import Refused
from affectbench.base.json_values import Opaque, with_none
from affectbench.base.specs import parse_joined
from affectbench.scoring.catalogue import OWN_SPLITS, require_one_direction
from affectbench.scoring.metrics import METRICS
from affectbench.scoring.sample import Sample
from affectbench.scoring.scores import Measurement, measure, metric_named
from affectbench.scoring.significance import Evidence, estimate
from affectbench.scoring.task import Suite
from affectbench.scoring.verdicts import bounds_of
from affectbench.training.experiment import Experiment
from affectbench.training.heads.registry import load_head
from affectbench.training.runner import Runner
from affectbench.training.system import System


@displayed("task", "features", "best")
@dataclass(frozen=True, eq=False)
class LayerScores:
    """How well a head does on each layer of one encoder."""

    task: str
    split: str
    metric: str
    """For a suite it is "mean"."""
    features: str
    head: str
    table: Opaque[pd.DataFrame]
    """A row for each `layer`: its `score`, in the 95 % interval from `low` to `high`."""
    synthetic: bool
    optimistic: bool
    """Whether so many clips have no speaker id that the intervals are too narrow."""
    shares_speakers: bool
    lower_is_better: bool
    contaminated: bool = False
    """Whether the encoder was trained on a corpus that is scored here."""

    @property
    def best(self) -> int:
        """The layer with the best score. It was picked on the scored clips, so that score flatters it."""
        scores = self.table["score"].to_numpy()
        return int(scores.argmin() if self.lower_is_better else scores.argmax())

    @field_serializer("table")
    def _rows(self, table: pd.DataFrame) -> Any:
        return with_none(table).to_dict("records")


def layers(
    task: str,
    features: str,
    head: str = "linear",
    *,
    split: str | None = None,
    metric: str | None = None,
    seeds: int | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    workspace: WorkspaceLike = None,
) -> LayerScores:
    """Score each layer of an encoder on a task or a suite, from one pass over the audio. No entry is stored.

    Layer N scores what `run` gives for `FEATURES,layer=N` with the same head, and the two share their models.
    """
    planner = Planner(open_workspace(workspace), Options(split, device=device, scheduler=scheduler))
    subject, tasks = planner.workspace.catalogue.find(task), planner.tasks(task)
    metrics = {each.name: metric_named(each, metric) for each in tasks}
    require_one_direction(subject.name, metrics)
    system = System.of({"features": _without_layer(features), "head": head, "seeds": seeds}, "the run")
    if load_head(head).form != "pooled":
        raise Refused(f"layers needs a head that takes one vector for a clip, such as linear, and not {head}")
    planned = planner.experiments([system], tasks)
    sample = Sample.of([experiment.reference for experiment in planned])
    for reference in sample.references:
        if reference.labels is None:
            raise Refused(f"split {reference.split} of {reference.task.name} has no labels to score")
    (encoder,) = planned[0].features
    by_layer = [
        [replace(experiment, features=(one_layer,)) for experiment in planned]
        for one_layer in map(encoder.at_layer, range(encoder.layer_count()))
    ]
    planner.check_workers(planned)
    evidence = [Evidence.of(measured, sample.places) for measured in _measured(planner, by_layer, metrics)]
    splits, first_metric = {reference.split for reference in sample.references}, metrics[tasks[0].name]
    return LayerScores(
        task=subject.name,
        split=splits.pop() if len(splits) == 1 else OWN_SPLITS,
        metric="mean" if isinstance(subject, Suite) else first_metric,
        features=system.features_spec(),
        head=system.head_spec(tasks[0]),
        table=_table(evidence, sample, list(metrics.values())),
        synthetic=sample.synthetic,
        optimistic=sample.optimistic,
        shares_speakers=sample.shares_speakers,
        lower_is_better=METRICS[first_metric].lower_is_better,
        contaminated=any(each.corpus in map(str.lower, encoder.trained_on) for each in tasks),
    )


def _without_layer(features: str) -> str:
    spec, *others = parse_joined(features)
    if others:
        raise Refused(f'layers takes one encoder, and "{features}" joins {1 + len(others)} extractors')
    return str(replace(spec, settings={key: value for key, value in spec.settings.items() if key != "layer"}))


def _measured(
    planner: Planner, by_layer: Sequence[Sequence[Experiment]], metrics: dict[str, str]
) -> list[list[Measurement]]:
    """For each layer, its measurement on each task. All the layers are trained together."""
    runner = Runner(planner.inputs, planner.workspace.models)
    prepared = runner.prepare([experiment for layer in by_layer for experiment in layer])
    found = {}
    for experiment in runner.train(prepared):
        (runs,) = runner.outputs(experiment).values()
        if experiment.task.classes and runs.ndim == 3:
            runs = runs.argmax(axis=2)
        metric = metrics[experiment.task.name]
        found[experiment] = measure(experiment.reference, runs, [metric])[metric]
    in_order = (found[experiment] for experiment in prepared)
    return [[next(in_order) for _ in layer] for layer in by_layer]


def _table(evidence: Sequence[Evidence], sample: Sample, metrics: Sequence[str]) -> pd.DataFrame:
    table = pd.DataFrame({"layer": range(len(evidence)), "score": [layer.score for layer in evidence]})
    table[["low", "high"]] = np.nan
    if sample.gives_verdicts:
        scores, _ = estimate(evidence, sample.group_sizes, bounds_of(metrics))
        table[["low", "high"]] = scores.interval()
    return table
