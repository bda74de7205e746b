"""A board as sheets, for the terminal and for downloads alike."""

from collections.abc import Sequence

from affectbench.actions.boards.ranking import Board, BoardTask, Row
from affectbench.actions.data.tasks import OVER_FOLDS
from affectbench.base.names import entry_label
from affectbench.base.wording import count
from affectbench.corpora.manifest import WHOLE_CORPUS
from affectbench.output.labels import (
    heading,
    interval_label,
    metric_label,
    score_label,
    split_label,
    yes_or_no,
)
from affectbench.output.mark_letters import with_mark_letters
from affectbench.output.sheets import Cell, Number, Sheet
from affectbench.scoring.verdicts import ACROSS_CORPORA, OPTIMISTIC, TOO_FEW_SPEAKERS

TEST = (
    "Intervals (95%) and rank ranges come from a t-test on a leave-one-speaker-out jackknife plus seed "
    "variance. A clear margin between all runs also decides a pair. Each entry's comparisons are Holm-adjusted."
)
TOO_FEW_SPEAKERS_ON_A_TASK = (
    "A task has fewer than three speakers, so there are no intervals and no verdicts."
)
_FEW = 2
_INTERVAL = "95% interval"
_Columns = dict[str, list[Cell]]


def phase_notes(board: Board) -> list[str]:
    if board.phase is None:
        return []
    kind = "The final ranking" if board.final else "Not the final ranking"
    return [f"{kind} of phase {board.phase}: each team's final entry, scored on the {board.part} part."]


def of_speakers(board: Board) -> str:
    return f" of {count(board.speakers, 'speaker')}" if board.speakers else ""


def is_suite(board: Board) -> bool:
    return board.metric == "mean"


def best_run_label(board: Board) -> str:
    return "Min" if board.lower_is_better else "Max"


def task_label(board: Board, task: str) -> str:
    return task_headings(board.task, board.tasks)[task]


def task_headings(suite: str, tasks: Sequence[BoardTask]) -> dict[str, str]:
    """What the suite calls each task, or else its name without the suite's at the start. No two are alike."""
    short = [task.heading or task.name.removeprefix(f"{suite}-") for task in tasks]
    return {
        task.name: own if short.count(own) == 1 else task.name for task, own in zip(tasks, short, strict=True)
    }


def fold_columns(board: Board) -> list[str]:
    """For a cross-validated task: the score that does not rank, and the spread of the folds' scores."""
    if not any(row.pooled is not None for row in board.rows):
        return []
    return ["Pooled" if board.tasks[0].over_folds == "mean" else "Fold mean", "Fold SD"]


def fold_figures(board: Board, row: Row) -> list[float | None]:
    """A row's figures for `fold_columns`."""
    return [row.pooled if board.tasks[0].over_folds == "mean" else row.fold_mean, row.fold_sd]


def _score_notes(board: Board) -> list[str]:
    """What the score is: its direction, and a task's protocol unless it is a plain split."""
    notes = ["A lower score is better."] if board.lower_is_better else []
    task = board.tasks[0]
    if is_suite(board):
        notes.append("The mean gives every task the same weight.")
    elif task.folds:
        notes.append(
            f"The protocol is {task.protocol}, with {count(task.folds, 'fold')}. "
            f"{metric_label(board.metric)}, which ranks, is {OVER_FOLDS[task.over_folds]}."
        )
        if columns := fold_columns(board):
            other = OVER_FOLDS["pooled" if task.over_folds == "mean" else "mean"]
            notes.append(f"{columns[0]} is {other}, and Fold SD is the standard deviation between folds.")
    elif task.split == WHOLE_CORPUS:
        notes.append(f"The protocol is {task.protocol}.")
    return notes


def _too_few_speakers(board: Board) -> str:
    return TOO_FEW_SPEAKERS_ON_A_TASK if is_suite(board) else TOO_FEW_SPEAKERS


def _gap_notes(board: Board) -> list[str]:
    if board.detectable_gap is None:
        return []
    clips = f"the {board.part} part" if board.phase else f"these {board.clips:,} clips{of_speakers(board)}"
    return [
        f"On {clips}, the test can detect a gap of about {board.detectable_gap:.3f} (80% power), "
        "and a smaller one between similar systems."
    ]


def board_notes(board: Board) -> list[str]:
    """What a reader needs to know to read the board's figures."""
    if not board.rows:
        advice = ' Add one with "submit" or "run".' if board.phase is None else ""
        return [*phase_notes(board), f"There are no ranked entries yet.{advice}"]
    if board.rows[0].interval is None:
        return [*phase_notes(board), *_score_notes(board), _too_few_speakers(board)]
    notes = [*phase_notes(board), *_score_notes(board), TEST]
    if len({task.corpus for task in board.tasks}) > 1:
        notes.append(ACROSS_CORPORA)
    notes += _gap_notes(board)
    if board.unknown_speakers and board.speakers:
        notes.append(
            f"Each clip with no speaker id ({board.unknown_speakers:,}) counts as a speaker of its own."
        )
    if board.optimistic:
        notes.append(OPTIMISTIC)
    return notes


def board_sheets(board: Board, format: str) -> list[Sheet]:
    """The ranking, then what stands beside it. CSV keeps each figure in a cell of its own."""
    if format == "csv":
        return [_board_data(board)]
    on_screen = format in ("table", "html")
    sheets = [_screen_sheet(board) if on_screen else _document_sheet(board, narrow=format == "latex")]
    if is_suite(board):
        sheets.append(_tasks_sheet(board))
    sheets += _unranked_sheets(board, briefly=format != "markdown")
    if board.reported:
        sheets.append(_reported_sheet(board))
    return sheets


def _unranked_sheets(board: Board, *, briefly: bool) -> list[Sheet]:
    """`briefly` counts the entries that only lack a task, if there are more than a few."""
    rows = [(entry_label(e.owner, e.name), e.reason) for e in board.incomplete]
    faulty = [(name, reason) for name, reason in rows if not reason.startswith("has no entry for")]
    notes = []
    if briefly and (lacking := len(rows) - len(faulty)) > _FEW:
        rows, notes = faulty, [f"{lacking} more entries are not ranked, because they do not have every task."]
    if not rows:
        return [Sheet([], [], notes=notes)] if notes else []
    return [Sheet(["Entry", "Why"], rows, "Not ranked", notes)]


def board_metric(board: Board) -> str:
    """Such as UAR, or a suite's Mean UAR."""
    return score_label(board.metric, (task.metric for task in board.tasks))


def _screen_sheet(board: Board) -> Sheet:
    """The title says what the score is, and marks are words, so that little is left for the notes."""
    columns = _all_columns(board)
    marks = [[mark for mark in row.marks if mark != "synthetic"] for row in board.rows]
    if any(marks):
        columns["Marks"] = [", ".join(own) for own in marks]
    title = heading(board.task, board.split, board.synthetic, board.condition)
    if board.tasks[0].folds and not is_suite(board):
        title += f", {board.tasks[0].protocol}: {_metric_of(board.tasks[0])}"
    if board.lower_is_better:
        title += ". A lower score is better."
    notes = [*_screen_notes(board), f"Signature: {board.signature}"]
    return _ranking_sheet(board, list(map(_name, board.rows)), columns, title, notes)


def _screen_notes(board: Board) -> list[str]:
    if not board.rows:
        return board_notes(board)
    if board.rows[0].interval is None:
        return [*phase_notes(board), f"† The best score. {_too_few_speakers(board)}"]
    alone = len(board.rows) > 1 and sum(bool(row.tied_for_first) for row in board.rows) == 1
    verdict = "No other entry is tied with it" if alone else "Tied for first"
    tied = " ".join([f"† {verdict}, by a t-test over speakers and seeds.", *_gap_notes(board)])
    return [*phase_notes(board), tied, *([OPTIMISTIC] if board.optimistic else [])]


def _document_sheet(board: Board, *, narrow: bool) -> Sheet:
    """Its notes explain everything, because a reader of the document cannot ask."""
    columns = _paper_columns(board) if narrow else _all_columns(board)
    names, mark_notes = with_mark_letters([(_name(row), row.marks) for row in board.rows])
    notes = _paper_notes(board) if narrow else board_notes(board)
    if any(row.runs > 1 for row in board.rows):
        notes.append(f"Scores are the mean{'' if narrow and is_suite(board) else ' ± sd'} over runs.")
    if board.rows:
        tested = board.rows[0].interval is not None
        notes.append("† Tied for first: no entry is significantly better." if tested else "† The best score.")
    title = heading(board.task, board.split, board.synthetic, board.condition)
    return _ranking_sheet(board, names, columns, f"{board_metric(board)} on {title}", notes + mark_notes)


def _paper_notes(board: Board) -> list[str]:
    if not board.rows:
        return board_notes(board)
    notes = [*phase_notes(board), *(["A lower score is better."] if board.lower_is_better else [])]
    if board.tasks[0].folds and not is_suite(board):
        notes.append(
            f"The protocol is {board.tasks[0].protocol}, and the score is {_metric_of(board.tasks[0])}."
        )
    if board.rows[0].interval is None:
        return [*notes, _too_few_speakers(board)]
    notes.append(
        "The test is a Holm-adjusted t-test on a leave-one-speaker-out jackknife plus seed variance."
    )
    return [*notes, *([OPTIMISTIC] if board.optimistic else [])]


def _name(row: Row) -> str:
    return f"{row.label} †" if row.tied_for_first else row.label


def _ranking_sheet(board: Board, names: list[str], columns: _Columns, title: str, notes: list[str]) -> Sheet:
    """A suite's tasks come after the names. They are kept apart from `columns`, whose headings they may have."""
    tasks = [task.name for task in board.tasks] if is_suite(board) else []
    rows: list[list[Cell]] = [
        [row.rank, name, *(row.targets[task] for task in tasks), *cells]
        for row, name, *cells in zip(board.rows, names, *columns.values(), strict=True)
    ]
    headings = ["Rank", "Entry", *(task_label(board, task) for task in tasks), *columns]
    tied = frozenset(i for i, row in enumerate(board.rows) if row.tied_for_first)
    name = f"board {heading(board.task, board.split, False, board.condition)} {board_metric(board)}"
    return Sheet(headings, rows, title, notes, tied, name=name)


def _paper_columns(board: Board) -> _Columns:
    """The few that a paper prints. A suite's tasks take the room of the spread and the interval."""
    if is_suite(board):
        return {"Mean": [row.score for row in board.rows]}
    return {
        heading: cells
        for heading, cells in _all_columns(board).items()
        if heading in (board_metric(board), _INTERVAL)
    }


def _all_columns(board: Board) -> _Columns:
    """Those that would be empty or repeat the score are left out."""
    rows = board.rows
    columns: _Columns = {board_metric(board): [_mean_and_sd(row.score, row.sd) for row in rows]}
    for position, name in enumerate(fold_columns(board)):
        columns[name] = [fold_figures(board, row)[position] for row in rows]
    if any(row.sd is not None for row in rows):
        columns[best_run_label(board)] = [row.best for row in rows]
    columns["Runs"] = [row.runs for row in rows]
    if any(row.interval for row in rows):
        columns[_INTERVAL] = [Number(None, interval_label(row.interval) or "") for row in rows]
        columns["Rank range"] = [row.rank_span for row in rows]
    return columns


def _tasks_sheet(board: Board) -> Sheet:
    columns = ["Task", "Split", "Protocol", "Metric", "Clips", "Speakers"]
    rows: list[list[Cell]] = [
        [task.name, split_label(task.split), task.protocol, _metric_of(task), task.clips, task.speakers]
        for task in board.tasks
    ]
    if board.synthetic or board.shares_speakers:
        columns.append("Marks")
        for cells, task in zip(rows, board.tasks, strict=True):
            marks = {"synthetic": task.synthetic, "shared speakers": task.shares_speakers}
            cells.append(", ".join(mark for mark, applies in marks.items() if applies))
    return Sheet(columns, rows, "The tasks in the mean")


def _metric_of(task: BoardTask) -> str:
    if not task.folds:
        return metric_label(task.metric)
    way = "mean over" if task.over_folds == "mean" else "pooled over"
    return f"{metric_label(task.metric)}, {way} {count(task.folds, 'fold')}"


def _reported_sheet(board: Board) -> Sheet:
    sources = list(dict.fromkeys(figure.source for figure in board.reported))
    rows = [
        (
            f.system,
            split_label(f.split),
            _mean_and_sd(f.score, f.sd),
            f.max,
            f"{f.kind} [{sources.index(f.source) + 1}]",
        )
        for f in board.reported
    ]
    columns = ["System", "Split", board_metric(board), "Max", "Source"]
    notes = [f"[{number}] {source}." for number, source in enumerate(sources, 1)]
    return Sheet(columns, rows, "Reported figures, which are never ranked or tested", notes)


def _mean_and_sd(mean: float, sd: float | None) -> str:
    return f"{mean:z.4f}" if sd is None else f"{mean:z.4f} ± {sd:.4f}"


def _board_data(board: Board) -> Sheet:
    columns = "rank name owner metric score sd max runs interval_low interval_high best_rank worst_rank"
    test = "speaker jackknife and seeds, Holm"
    if board.optimistic:
        test += ", optimistic (no speaker ids)"
    rows = [
        (
            *(r.rank, r.name, r.owner, board.metric, r.score, r.sd, r.max, r.runs),
            *(r.interval or (None, None)),
            *(r.rank_range or (None, None)),
            *(yes_or_no(r.tied_for_first), "; ".join(r.marks), test, board.signature),
        )
        for r in board.rows
    ]
    further: _Columns = {}
    if board.lower_is_better:
        further["min"] = [row.best for row in board.rows]
    if is_suite(board):
        further["mean_of"] = [" ".join(dict.fromkeys(task.metric for task in board.tasks))] * len(rows)
        for task in board.tasks:
            further[f"score_{task.name}"] = [row.targets[task.name] for row in board.rows]
    elif board.tasks[0].folds:
        for column in ("pooled", "fold_mean", "fold_sd"):
            further[column] = [getattr(row, column) for row in board.rows]
        for column in ("over_folds", "protocol"):
            further[column] = [getattr(board.tasks[0], column) for _ in board.rows]
    further["condition"] = [board.condition] * len(rows)
    return Sheet([*columns.split(), "tied_for_first", "marks", "test", "signature"], rows, csv_only=further)
