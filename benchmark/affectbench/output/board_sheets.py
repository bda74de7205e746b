"""Results as sheets, for the terminal and for downloads alike."""

from collections.abc import Sequence
from string import ascii_lowercase
from typing import TYPE_CHECKING

from affectbench.base.condition_keys import CLEAN
from affectbench.base.names import entry_label
from affectbench.base.wording import count
from affectbench.output.sheets import Cell, Sheet
from affectbench.scoring.scores import Score

if TYPE_CHECKING:
    from affectbench.actions.boards.breakdowns import Breakdown, Confusion
    from affectbench.actions.boards.ranking import Board, Row
    from affectbench.scoring.verdicts import Comparison

TEST = (
    "Intervals (95%) and rank ranges come from a t-test on a leave-one-speaker-out jackknife plus seed "
    "variance. A clear margin between all runs also decides a pair. Each entry's comparisons are Holm-adjusted."
)


def metric_label(metric: str) -> str:
    return metric.capitalize() if metric in ("mean", "recall") else metric.upper()


def heading(task: str, split: str, synthetic: bool, condition: str = CLEAN) -> str:
    condition = f", condition {condition}" * (condition != CLEAN)
    return f"{task}, split {split}{condition}{' (synthetic data)' * synthetic}"


def mean_and_sd(mean: float, sd: float | None) -> str:
    return f"{mean:.4f}" if sd is None else f"{mean:.4f} ± {sd:.4f}"


def score_sheets(scores: Sequence[Score]) -> list[Sheet]:
    """A row for each score and, where there is only one, its targets."""
    metrics = list(dict.fromkeys(metric for score in scores for metric in score.metrics))
    several = any(score.run_count > 1 for score in scores)
    rows: list[dict[str, Cell]] = [
        {"Task": s.task, "Split": s.split}
        | ({"Entry": s.name} if any(other.name for other in scores) else {})
        | ({"Condition": s.condition} if any(other.condition != CLEAN for other in scores) else {})
        | (
            {"Data": "synthetic" if s.synthetic else "real"}
            if any(other.synthetic for other in scores)
            else {}
        )
        | {metric_label(metric): s.metrics.get(metric) for metric in metrics}
        | ({"SD": s.sd, "Max": s.max} if several else {})
        | {"Runs": s.run_count}
        for s in scores
    ]
    signatures = {"Signature": [score.signature for score in scores]}
    notes = [f"Signature: {signature}" for signature in dict.fromkeys(signatures["Signature"])]
    sheets = [
        Sheet(
            list(rows[0]) if rows else [],
            [list(row.values()) for row in rows],
            notes=notes,
            csv_only=signatures,
        )
    ]
    if len(scores) == 1 and scores[0].targets:
        columns = ["Target", "CCC"] if scores[0].metric == "ccc" else ["Class", "Recall"]
        sheets.append(Sheet(columns, list(scores[0].targets.items())))
    return sheets


def phase_notes(board: "Board") -> list[str]:
    if board.phase is None:
        return []
    kind = "The final ranking" if board.final else "Not the final ranking"
    return [f"{kind} of phase {board.phase}: each team's final entry, scored on the {board.part} part."]


def board_notes(board: "Board") -> list[str]:
    """What a reader needs to know to read the board's figures."""
    from affectbench.scoring.verdicts import OPTIMISTIC, TOO_FEW_SPEAKERS

    if not board.rows:
        advice = ' Add one with "submit" or "run".' * (board.phase is None)
        return [*phase_notes(board), f"There are no ranked entries yet.{advice}"]
    if board.rows[0].interval is None:
        return [*phase_notes(board), TOO_FEW_SPEAKERS]
    notes = [*phase_notes(board), TEST]
    if board.detectable_gap is not None and board.phase:
        notes.append(
            f"The {board.part} part can detect a gap of about {board.detectable_gap:.3f} (80% power)."
        )
    elif board.detectable_gap is not None:
        speakers = f" of {count(board.speakers, 'speaker')}" * bool(board.speakers)
        gap = f"{board.detectable_gap:.3f}"
        notes.append(f"These {board.clips:,} clips{speakers} can detect a gap of about {gap} (80% power).")
    if board.unknown_speakers and board.speakers:
        notes.append(
            f"Each clip with no speaker id ({board.unknown_speakers:,}) counts as a speaker of its own."
        )
    if board.optimistic:
        notes.append(OPTIMISTIC)
    return notes


def board_sheets(board: "Board", format: str) -> list[Sheet]:
    """The ranking, then what stands beside it. CSV keeps each figure in a cell of its own."""
    from affectbench.actions.boards.ranking import MARKS

    if format == "csv":
        return [_board_data(board)]
    # Letters keep a table narrow enough for a page of a paper.
    used = [mark for mark in MARKS if any(mark in row.marks for row in board.rows)]
    letters = dict(zip(used, ascii_lowercase, strict=False))
    metric = metric_label(board.metric)

    def cells(row: "Row") -> list[Cell]:
        return [
            row.rank,
            row.label + " †" * row.tied_for_first,
            mean_and_sd(row.score, row.sd),
            row.max,
            row.runs,
            row.interval and "[{:.3f}, {:.3f}]".format(*row.interval),
            row.rank_range and "–".join(map(str, dict.fromkeys(row.rank_range))),
            *[" ".join(letters[mark] for mark in row.marks)] * bool(letters),
        ]

    notes = board_notes(board)
    notes += ["Scores are the mean ± sd over runs. † Tied for first: its rank range includes 1."] * bool(
        board.rows
    )
    notes += [f"({letter}) {mark.capitalize()}: {MARKS[mark]}." for mark, letter in letters.items()]
    sheets = [
        Sheet(
            [
                "Rank",
                "Entry",
                metric,
                "Max",
                "Runs",
                "95% interval",
                "Rank range",
                *["Marks"] * bool(letters),
            ],
            [cells(row) for row in board.rows],
            heading(board.task, board.split, board.synthetic, board.condition),
            notes + [f"Signature: {board.signature}"] * (format == "table"),
            frozenset(i for i, row in enumerate(board.rows) if row.tied_for_first),
        )
    ]
    if board.incomplete:
        rows = [(entry_label(e.owner, e.name), e.reason) for e in board.incomplete]
        sheets.append(Sheet(["Entry", "Why"], rows, "Not ranked"))
    if board.reported:
        sources = list(dict.fromkeys(figure.source for figure in board.reported))
        sheets.append(
            Sheet(
                ["System", "Split", metric, "Max", "Source"],
                [
                    (
                        f.system,
                        f.split,
                        mean_and_sd(f.score, f.sd),
                        f.max,
                        f"{f.kind} [{sources.index(f.source) + 1}]",
                    )
                    for f in board.reported
                ],
                "Reported figures, which are never ranked or tested",
                [f"[{number}] {source}." for number, source in enumerate(sources, 1)],
            )
        )
    return sheets


def _board_data(board: "Board") -> Sheet:
    columns = "rank name owner metric score sd max runs interval_low interval_high best_rank worst_rank"
    test = "speaker jackknife and seeds, Holm"
    if board.optimistic:
        test += ", optimistic (no speaker ids)"
    rows = [
        (
            *(r.rank, r.name, r.owner, board.metric, r.score, r.sd, r.max, r.runs),
            *(r.interval or (None, None)),
            *(r.rank_range or (None, None)),
            *("yes" if r.tied_for_first else "no", "; ".join(r.marks), test, board.signature),
        )
        for r in board.rows
    ]
    return Sheet([*columns.split(), "tied_for_first", "marks", "test", "signature"], rows)


def comparison_sheets(result: "Comparison", format: str) -> list[Sheet]:
    if format == "csv":
        low, high = result.interval or (None, None)
        cells = {key: value for key, value in vars(result).items() if key not in ("interval", "notes")}
        cells |= {"interval_low": low, "interval_high": high}
        return [Sheet(list(cells), [list(cells.values())])]
    metric = metric_label(result.metric)
    p = None if result.p is None else "< 0.0001" if result.p < 0.0001 else f"{result.p:.4f}"
    interval = result.interval and "[{:.4f}, {:.4f}]".format(*result.interval)
    return [
        Sheet(
            ["A", "B", f"{metric} A", f"{metric} B", "A − B", "95% interval", "p"],
            [(result.a, result.b, result.score_a, result.score_b, result.difference, interval, p)],
            heading(result.task, result.split, result.synthetic, result.condition),
            [result.verdict, *result.notes],
        )
    ]


def breakdown_sheet(result: "Breakdown") -> Sheet:
    from affectbench.scoring.reported import HUMAN

    extra = [(name, v) for name, v in (("A − B", result.difference), (HUMAN, result.human)) if v is not None]
    columns = [("Clips", result.clips), *result.scores.items(), *extra]
    data = [("Data", ["synthetic"] * len(result.clips))] * result.synthetic
    return Sheet(
        [result.by.capitalize(), *(str(name) for name, _ in (*columns, *data))],
        list(zip(result.scores.index, *(v.tolist() for _, v in columns), *(v for _, v in data), strict=True)),
        f"{metric_label(result.metric)} by {result.by}: {heading(result.task, result.split, result.synthetic)}",
        result.notes,
        csv_only={"Note": [" ".join(result.notes)] * len(result.clips)} if result.notes else {},
    )


def confusion_sheet(result: "Confusion") -> Sheet:
    counts = result.counts.round(2)
    whole = bool((counts % 1 == 0).all(axis=None))
    return Sheet(
        ["True class" + " (synthetic)" * result.synthetic, *counts.columns],
        list((counts.astype(int) if whole else counts).itertuples()),
        f"Confusions of {result.name}: {heading(result.task, result.split, result.synthetic)}",
        ["Columns are the predicted classes, and cells are clips, as a mean over runs."],
    )
