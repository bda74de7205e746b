"""A board as sheets, for the terminal and for downloads alike."""

from string import ascii_lowercase

from affectbench.actions.boards.ranking import Board, BoardTask, Row
from affectbench.actions.data.tasks import OVER_FOLDS
from affectbench.actions.entries.marks import MARKS
from affectbench.base.names import entry_label
from affectbench.base.wording import count
from affectbench.corpora.manifest import WHOLE_CORPUS
from affectbench.output.labels import heading, metric_label, yes_or_no
from affectbench.output.sheets import Cell, Sheet
from affectbench.scoring.verdicts import ACROSS_CORPORA, OPTIMISTIC, TOO_FEW_SPEAKERS

TEST = (
    "Intervals (95%) and rank ranges come from a t-test on a leave-one-speaker-out jackknife plus seed "
    "variance. A clear margin between all runs also decides a pair. Each entry's comparisons are Holm-adjusted."
)
TOO_FEW_SPEAKERS_ON_A_TASK = (
    "A task has fewer than three speakers, so there are no intervals and no verdicts."
)


def phase_notes(board: Board) -> list[str]:
    if board.phase is None:
        return []
    kind = "The final ranking" if board.final else "Not the final ranking"
    return [f"{kind} of phase {board.phase}: each team's final entry, scored on the {board.part} part."]


def of_speakers(board: Board) -> str:
    return f" of {count(board.speakers, 'speaker')}" if board.speakers else ""


def rank_span(row: Row) -> str:
    return "–".join(map(str, dict.fromkeys(row.rank_range or ())))


def is_suite(board: Board) -> bool:
    return board.metric == "mean"


def best_run_label(board: Board) -> str:
    return "Min" if board.lower_is_better else "Max"


def task_label(board: Board, task: str) -> str:
    """A suite's task, without the suite's name at its start."""
    short = task.removeprefix(f"{board.task}-")
    return task if any(other.name == short for other in board.tasks) else short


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


def board_notes(board: Board) -> list[str]:
    """What a reader needs to know to read the board's figures."""
    if not board.rows:
        advice = ' Add one with "submit" or "run".' if board.phase is None else ""
        return [*phase_notes(board), f"There are no ranked entries yet.{advice}"]
    if board.rows[0].interval is None:
        few = TOO_FEW_SPEAKERS_ON_A_TASK if is_suite(board) else TOO_FEW_SPEAKERS
        return [*phase_notes(board), *_score_notes(board), few]
    notes = [*phase_notes(board), *_score_notes(board), TEST]
    if len({task.corpus for task in board.tasks}) > 1:
        notes.append(ACROSS_CORPORA)
    if board.detectable_gap is not None and board.phase:
        notes.append(
            f"The {board.part} part can detect a gap of about {board.detectable_gap:.3f} (80% power)."
        )
    elif board.detectable_gap is not None:
        gap = f"{board.detectable_gap:.3f}"
        notes.append(
            f"These {board.clips:,} clips{of_speakers(board)} can detect a gap of about {gap} (80% power)."
        )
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
    sheets = [_ranking_sheet(board, signed=format == "table")]
    if is_suite(board):
        sheets.append(_tasks_sheet(board))
    if board.incomplete:
        rows = [(entry_label(e.owner, e.name), e.reason) for e in board.incomplete]
        sheets.append(Sheet(["Entry", "Why"], rows, "Not ranked"))
    if board.reported:
        sheets.append(_reported_sheet(board))
    return sheets


def _ranking_sheet(board: Board, *, signed: bool) -> Sheet:
    # Letters keep a table narrow enough for a page of a paper.
    used = [mark for mark in MARKS if any(mark in row.marks for row in board.rows)]
    letters = dict(zip(used, ascii_lowercase, strict=False))
    tasks = [task.name for task in board.tasks] if is_suite(board) else []
    folds = fold_columns(board)
    columns = [
        "Rank",
        "Entry",
        *(task_label(board, task) for task in tasks),
        metric_label(board.metric),
        *folds,
    ]
    columns += [best_run_label(board), "Runs", "95% interval", "Rank range"]
    rows: list[list[Cell]] = [
        [
            row.rank,
            f"{row.label} †" if row.tied_for_first else row.label,
            *(row.targets[task] for task in tasks),
            _mean_and_sd(row.score, row.sd),
            *(fold_figures(board, row) if folds else []),
            row.best,
            row.runs,
            "[{:.3f}, {:.3f}]".format(*row.interval) if row.interval else None,
            rank_span(row) if row.rank_range else None,
        ]
        for row in board.rows
    ]
    if letters:
        columns.append("Marks")
        for cells, row in zip(rows, board.rows, strict=True):
            cells.append(" ".join(letters[mark] for mark in row.marks))
    notes = board_notes(board)
    if board.rows:
        notes.append("Scores are the mean ± sd over runs. † Tied for first: its rank range includes 1.")
    notes += [f"({letter}) {mark.capitalize()}: {MARKS[mark]}." for mark, letter in letters.items()]
    if signed:
        notes.append(f"Signature: {board.signature}")
    tied = frozenset(i for i, row in enumerate(board.rows) if row.tied_for_first)
    return Sheet(
        columns, rows, heading(board.task, board.split, board.synthetic, board.condition), notes, tied
    )


def _tasks_sheet(board: Board) -> Sheet:
    columns = ["Task", "Split", "Protocol", "Metric", "Clips", "Speakers"]
    rows: list[list[Cell]] = [
        [task.name, task.split, task.protocol, _metric_of(task), task.clips, task.speakers]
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
        (f.system, f.split, _mean_and_sd(f.score, f.sd), f.max, f"{f.kind} [{sources.index(f.source) + 1}]")
        for f in board.reported
    ]
    columns = ["System", "Split", metric_label(board.metric), "Max", "Source"]
    notes = [f"[{number}] {source}." for number, source in enumerate(sources, 1)]
    return Sheet(columns, rows, "Reported figures, which are never ranked or tested", notes)


def _mean_and_sd(mean: float, sd: float | None) -> str:
    return f"{mean:.4f}" if sd is None else f"{mean:.4f} ± {sd:.4f}"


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
    further: dict[str, list[Cell]] = {}
    if board.lower_is_better:
        further["min"] = [row.best for row in board.rows]
    if is_suite(board):
        for task in board.tasks:
            further[f"score_{task.name}"] = [row.targets[task.name] for row in board.rows]
    elif board.tasks[0].folds:
        for column in ("pooled", "fold_mean", "fold_sd"):
            further[column] = [getattr(row, column) for row in board.rows]
        for column in ("over_folds", "protocol"):
            further[column] = [getattr(board.tasks[0], column) for _ in board.rows]
    return Sheet([*columns.split(), "tied_for_first", "marks", "test", "signature"], rows, csv_only=further)
