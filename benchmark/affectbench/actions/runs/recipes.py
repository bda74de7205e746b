"""Running a recipe, and setting its results beside the published ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from affectbench.access.viewers import WorkspaceLike, open_workspace
from affectbench.actions.boards.comparing import compare
from affectbench.actions.runs.naming import PlannedEntry
from affectbench.actions.runs.planning import Options, Planner, Step
from affectbench.actions.runs.running import Result, run_entries
from affectbench.base.display import Results, displayed
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.scoring.reported import Figure, figures_for, human_figure
from affectbench.scoring.scores import metrics_of
from affectbench.training.recipe import Recipe, changed, check_changes, load_recipe
from affectbench.training.system import System


@dataclass(frozen=True)
class Outcome:
    """One system's result on one task under one condition."""

    system: str
    published_name: str
    result: Result
    selected_on_scored_split: bool


@dataclass(frozen=True)
class Contrast:
    """One of a recipe's comparisons, on one task's clean clips."""

    task: str
    a: str
    b: str
    method: str
    difference: float
    p: float | None
    reported_p: float | None


@displayed("title")
@dataclass(frozen=True)
class Reproduction:
    title: str
    outcomes: tuple[Outcome, ...]
    contrasts: tuple[Contrast, ...]
    figures: dict[str, list[Figure]]
    """For each task, what is published on the scored split and its listeners' score, less the systems left out."""
    changes: tuple[str, ...] = ()
    """The options by which the run departs from the recipe, as they are typed."""

    @property
    def results(self) -> list[Result]:
        return [outcome.result for outcome in self.outcomes]


def plan_recipe(
    recipe: str | Path,
    tasks: Sequence[str] = (),
    *,
    only: Sequence[str] = (),
    seeds: int | None = None,
    settings: Mapping[str, object] | None = None,
    swaps: Mapping[str, str] | None = None,
    split: str | None = None,
    conditions: str | Sequence[str] | None = None,
    noises: Path | str | None = None,
    rooms: Path | str | None = None,
    workspace: WorkspaceLike = None,
) -> list[Step]:
    """List what `run_recipe` would do, what is stored already and what is missing. Nothing is run."""
    workspace = open_workspace(workspace)
    found = load_recipe(recipe, workspace.path / "recipes")
    options = Options.of(split or found.split, conditions or found.conditions, noises, rooms)
    planner, systems = Planner(workspace, options), _systems(found, only, seeds, settings or {}, swaps or {})
    return Results(planner.steps(list(systems), planner.tasks(tasks or found.tasks)))


def run_recipe(
    recipe: str | Path,
    tasks: Sequence[str] = (),
    *,
    only: Sequence[str] = (),
    seeds: int | None = None,
    settings: Mapping[str, object] | None = None,
    swaps: Mapping[str, str] | None = None,
    split: str | None = None,
    conditions: str | Sequence[str] | None = None,
    noises: Path | str | None = None,
    rooms: Path | str | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    replace: bool = False,
    out: Path | str | None = None,
    workspace: WorkspaceLike = None,
) -> Reproduction:
    """Run a recipe, given by name or as a file, skipping what is stored.

    `tasks` replace the recipe's own and `only` picks among its systems. `settings` go to every head that has
    them, such as `{"epochs": 3}`, and `swaps` put one extractor in place of another.

    A name is that of a built-in recipe, or of a file in the workspace's `recipes` folder. The file has these keys:

    - `tasks` lists tasks or suites. `title`, `description`, `split` and `conditions` are optional.
    - Each `[[systems]]` table needs `features` and `head`. It may have `name`, `seeds`, `noisy_copies`, `teacher`
      and `teacher_head`, which are as in `run`, and `reported`, which is its name among the published figures.
    - `[defaults]` gives any of those keys to every system that lacks it.
    - Each `[[comparisons]]` table names two systems as `a` and `b`. It may have a `method`, as in `compare`, and
      `reported`, which maps tasks to published p-values.

    A test split is always validated on `val` if that has labels. Otherwise, a system's key `validation` says
    where its epoch is chosen, and `validation_share` says how much is held out (0.1 by default):

    - `speakers`, the default, holds out training speakers.
    - `clips` holds out training clips, stratified by class.
    - `official` uses the corpus's own column `fold_NAME` for each fold, or else acts as `clips`.
    - `scored` uses `val` when `val` is scored, which marks the entry. Otherwise it acts as `speakers`.
    """
    workspace, settings, swaps = open_workspace(workspace), settings or {}, swaps or {}
    found = load_recipe(recipe, workspace.path / "recipes")
    options = Options.of(
        split or found.split, conditions or found.conditions, noises, rooms, device, replace, out, scheduler
    )
    planner, systems = Planner(workspace, options), _systems(found, only, seeds, settings, swaps)
    entries = planner.entries(list(systems), planner.tasks(tasks or found.tasks), exact_names=False)

    changes = ("--seeds", str(seeds)) if seeds else tuple[str, ...]()
    for option, pairs in (("--set", settings), ("--swap", swaps)):
        changes += tuple(word for key, value in pairs.items() for word in (option, f"{key}={value}"))

    def words(system: System) -> list[str]:
        return ["--recipe", str(recipe), "--only", systems[system].label, *changes]

    declared = {entry: systems[entry.experiment.system] for entry in entries}
    outcomes = tuple(
        Outcome(
            declared[entry].label,
            declared[entry].published_name,
            result,
            entry.experiment.selects_on_scored_split,
        )
        for entry, results in run_entries(planner, entries, words).items()
        for result in results
    )
    scored = {
        (entry.experiment.task.name, declared[entry].label): entry for entry in entries if _is_scored(entry)
    }
    skipped = {s.published_name for s in found.systems} - {s.published_name for s in systems.values()}
    one_of_each_task = {task: entry for (task, _), entry in scored.items()}
    figures = {
        t: [f for f in _figures(entry) if f.system not in skipped] for t, entry in one_of_each_task.items()
    }
    contrasts = tuple(_contrasts(found, scored, planner))
    return Reproduction(found.title or found.name, outcomes, contrasts, figures, changes)


def _systems(
    recipe: Recipe,
    only: Sequence[str],
    seeds: int | None,
    settings: Mapping[str, object],
    swaps: Mapping[str, str],
) -> dict[System, System]:
    """Each system as it will run, and as the recipe declares it."""
    texts = {key: str(value) for key, value in settings.items()}
    check_changes(recipe.systems, texts, swaps)
    return {changed(system, seeds, texts, swaps): system for system in recipe.narrowed(only)}


def _is_scored(entry: PlannedEntry) -> bool:
    return entry.experiment.reference.labels is not None


def _figures(entry: PlannedEntry) -> list[Figure]:
    reference, manifest = entry.experiment.reference, entry.experiment.manifest
    published = [f for f in figures_for(reference) if f.split == reference.split]
    humans = (human_figure(reference, manifest, metric) for metric in metrics_of(reference.task))
    return [*published, *(human for human in humans if human is not None)]


def _contrasts(
    recipe: Recipe, entries: Mapping[tuple[str, str], PlannedEntry], planner: Planner
) -> Iterator[Contrast]:
    for pair in recipe.comparisons:
        for task in (task for task, label in entries if label == pair.a and (task, pair.b) in entries):
            a, b = entries[task, pair.a], entries[task, pair.b]
            split, workspace = a.experiment.reference.split, planner.workspace
            try:
                found = compare(task, a.name, b.name, method=pair.method, split=split, workspace=workspace)
            except Refused as refusal:  # Such as a test over seeds, in a trial with one.
                log.warning("%s and %s are not compared on %s: %s", pair.a, pair.b, task, refusal)
            else:
                yield Contrast(
                    task, pair.a, pair.b, pair.method, found.difference, found.p, pair.reported.get(task)
                )
