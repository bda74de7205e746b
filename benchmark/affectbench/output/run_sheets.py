"""The tables that `run` prints: results, a recipe's tables beside the published ones, and a plan."""

from collections.abc import Callable, Sequence
from dataclasses import astuple

from affectbench.actions.runs.planning import Step
from affectbench.actions.runs.recipes import Reproduction
from affectbench.actions.runs.running import Result, SubmissionFiles
from affectbench.base.condition_keys import CLEAN, condition_name
from affectbench.output.entry_sheets import fold_notes, score_sheets
from affectbench.output.labels import metric_label, p_cell
from affectbench.output.sheets import Cell, Sheet
from affectbench.scoring.metrics import METRICS
from affectbench.scoring.reported import Figure
from affectbench.scoring.scores import Score
from affectbench.scoring.verdicts import SHARED_SPEAKERS_NOTE

_MOST_TARGETS_SHOWN = 4
_MOST_TASKS_WITH_EVERY_METRIC = 4


def result_sheets(results: Sequence[Result]) -> list[Sheet]:
    scores = [result for result in results if isinstance(result, Score)]
    return [*(score_sheets(scores) if scores else []), *_file_sheets(results)]


def plan_sheet(steps: Sequence[Step]) -> Sheet:
    return Sheet(("task", "name", "split", "folds", "seeds", "status"), [astuple(step) for step in steps])


def recipe_sheets(reproduction: Reproduction) -> list[Sheet]:
    """The best seed and the mean over seeds, with systems down and tasks across, then the comparisons."""
    scores = [result for result in reproduction.results if isinstance(result, Score)]
    sheets = []
    if seeded := any(len(score.runs) > 1 for score in scores):
        what = "maximum over seeds" if all(score.min is None for score in scores) else "best seed"
        sheets.append(_grid(reproduction, what, _best, _published_best))
    if scores:
        sheets.append(
            _grid(reproduction, "mean ± sd over seeds" if seeded else "one run each", _mean, _published_mean)
        )
        if list(reproduction.figures) == [scores[0].task] and METRICS[scores[0].metric].kind == "values":
            sheets += _target_sheets(reproduction, list(scores[0].targets), scores[0].metric)
    if reproduction.contrasts:
        columns = ("task", "A", "B", "test", "A − B", "p", "reported p")
        shown = None if any(row.reported_p is not None for row in reproduction.contrasts) else -1
        figures = map(astuple, reproduction.contrasts)
        rows = [(*facts, p_cell(p), p_cell(reported))[:shown] for *facts, p, reported in figures]
        sheets.append(Sheet(columns[:shown], rows, "Comparisons"))
    return sheets + _file_sheets(reproduction.results)


def _grid(
    reproduction: Reproduction,
    what: str,
    ours: Callable[[Score, str], Cell],
    theirs: Callable[[Figure], Cell],
) -> Sheet:
    scored = [(o, o.result) for o in reproduction.outcomes if isinstance(o.result, Score)]
    systems = {outcome.published_name: outcome.system for outcome, _ in scored}
    labels = list(dict.fromkeys(outcome.system for outcome, _ in scored))
    conditions = {score.condition for _, score in scored}
    columns: dict[str, dict[str, Cell]] = {}
    sources = []
    has_room = len({score.task for _, score in scored}) <= _MOST_TASKS_WITH_EVERY_METRIC
    for outcome, score in scored:
        for metric in score.metrics if has_room else [score.metric]:
            if (cell := ours(score, metric)) is None:
                continue
            dagger = "†" if outcome.selected_on_scored_split else ""
            heading = f"{score.task}{dagger} {metric_label(metric)}"
            if len(conditions) > 1:
                heading += f" {condition_name(score.condition)}"
            columns.setdefault(heading, {})[outcome.system] = cell
            for figure in reproduction.figures[score.task] if score.condition == CLEAN else ():
                if figure.metric == metric and (published := theirs(figure)) is not None:
                    human = figure.kind == "human"
                    column = heading if human else f"reported {score.task} {metric_label(metric)}"
                    columns.setdefault(column, {})[systems.get(figure.system, figure.system)] = published
                    sources.append(f"{'Human listeners' if human else 'Reported'}: {figure.source}.")
    labels = list(dict.fromkeys((*labels, *(label for column in columns.values() for label in column))))
    rows = [[label, *(column.get(label) for column in columns.values())] for label in labels]
    headings = ["reported" if heading.startswith("reported ") else heading for heading in columns]
    notes = [*dict.fromkeys(sources), *fold_notes([score for _, score in scored])]
    if sharing := dict.fromkeys(score.task for _, score in scored if score.shares_speakers):
        notes.append(f"{', '.join(sharing)}: {SHARED_SPEAKERS_NOTE}")
    if reproduction.changes:
        notes.append(f"This run departs from the recipe: {' '.join(reproduction.changes)}")
    if any(outcome.selected_on_scored_split for outcome, _ in scored):
        notes.append("† Training was tuned on the scored split, so the score is too optimistic.")
    if any(score.synthetic for _, score in scored):
        notes.append("The corpus is synthetic: these scores say nothing of real recordings.")
    return Sheet(("system", *headings), rows, f"{reproduction.title}: {what}", notes)


def _best(score: Score, metric: str) -> Cell:
    return score.best if metric == score.metric else None


def _published_best(figure: Figure) -> Cell:
    return None if METRICS[figure.metric].lower_is_better else figure.max


def _mean(score: Score, metric: str) -> Cell:
    return _spread(score.metrics[metric], score.sd if metric == score.metric else None)


def _published_mean(figure: Figure) -> Cell:
    return _spread(figure.score, figure.sd)


def _spread(mean: float, sd: float | None) -> Cell:
    return mean if sd is None else f"{mean:.3f} ± {sd:.3f}"


def _target_sheets(reproduction: Reproduction, targets: Sequence[str], metric: str) -> list[Sheet]:
    if not 1 < len(targets) <= _MOST_TARGETS_SHOWN:
        return []
    rows: list[list[Cell]] = [
        [outcome.system, condition_name(score.condition), *score.targets.values()]
        for outcome in reproduction.outcomes
        if isinstance(score := outcome.result, Score)
    ]
    return [Sheet(("system", "condition", *targets), rows, f"{metric_label(metric)} of each target")]


def _file_sheets(results: Sequence[Result]) -> list[Sheet]:
    rows = [
        (r.task, r.split, r.name, r.condition, len(r.files), str(r.files[0].parent))
        for r in results
        if isinstance(r, SubmissionFiles)
    ]
    title = "The split has no labels, so each seed's predictions were written as a submission file"
    return [Sheet(("task", "split", "name", "condition", "files", "folder"), rows, title)] if rows else []
