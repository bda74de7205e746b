"""A board as sheets, for the terminal and for downloads alike."""

from string import ascii_lowercase

from affectbench.actions.boards.ranking import Board, Row
from affectbench.actions.entries.marks import MARKS
from affectbench.base.names import entry_label
from affectbench.base.wording import count
from affectbench.output.labels import heading, metric_label, yes_or_no
from affectbench.output.sheets import Cell, Sheet
from affectbench.scoring.verdicts import OPTIMISTIC, TOO_FEW_SPEAKERS

TEST = (
    "Intervals (95%) and rank ranges come from a t-test on a leave-one-speaker-out jackknife plus seed "
    "variance. A clear margin between all runs also decides a pair. Each entry's comparisons are Holm-adjusted."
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


def board_notes(board: Board) -> list[str]:
    """What a reader needs to know to read the board's figures."""
    if not board.rows:
        advice = ' Add one with "submit" or "run".' if board.phase is None else ""
        return [*phase_notes(board), f"There are no ranked entries yet.{advice}"]
    if board.rows[0].interval is None:
        return [*phase_notes(board), TOO_FEW_SPEAKERS]
    notes = [*phase_notes(board), TEST]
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
    columns = ["Rank", "Entry", metric_label(board.metric), "Max", "Runs", "95% interval", "Rank range"]
    rows: list[list[Cell]] = [
        [
            row.rank,
            f"{row.label} †" if row.tied_for_first else row.label,
            _mean_and_sd(row.score, row.sd),
            row.max,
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
    return Sheet([*columns.split(), "tied_for_first", "marks", "test", "signature"], rows)
