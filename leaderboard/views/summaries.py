"""A board's result and its marks, in words."""

from collections.abc import Callable, Iterable, Sequence

from markupsafe import Markup

from affectbench import Board, Row
from affectbench.actions.entries.marks import MARKS
from affectbench.base.condition_keys import CLEAN
from affectbench.base.wording import count
from affectbench.output.board_sheets import board_metric, is_suite, of_speakers
from affectbench.output.conditions import condition_in_words
from affectbench.output.labels import interval_label, is_whole_corpus
from affectbench.scoring.verdicts import SINGLE_RUN, TWO_RUNS

from ..markup import join, name_link, sentence, tag
from .explanations import split_in_words

_MOST_NAMED = 2


def badges(marks: Iterable[str]) -> Markup:
    return join(" " + tag("span.badge", mark, title=sentence(MARKS[mark])) for mark in marks)


def synthetic_badge(synthetic: bool) -> Markup:
    return badges(["synthetic"]) if synthetic else Markup()


def marks_explained(marks: Iterable[str]) -> Markup:
    found = set(marks)
    lines = [tag("li", badges([mark]), " ", sentence(why)) for mark, why in MARKS.items() if mark in found]
    return tag("ul.legend", *lines) if lines else Markup()


def span(ends: tuple[float, float] | None) -> str:
    """
    >>> span((-0.0002, 0.05))
    '−0.0002 to 0.050'
    """
    return (interval_label(ends) or "").strip("[]").replace(", ", " to ").replace("-", "−")


def extent(board: Board) -> str:
    if board.phase:
        ranking = "final ranking" if board.final else "not the final ranking"
        return f"{count(len(board.rows), 'team')} on the {board.part} part of {split_in_words(board.split)}, {ranking}"
    return f"{count(len(board.rows), 'entry', 'entries')} on {count(board.clips, 'clip')}{of_speakers(board)}, {_where(board)}"


def _where(board: Board) -> str:
    if (corpora := len({task.corpus for task in board.tasks})) > 1:
        return f"in {corpora} corpora"
    if board.tasks[0].folds and not is_suite(board):
        return f"{'mean' if board.tasks[0].over_folds == 'mean' else 'pooled'} over {count(board.tasks[0].folds, 'fold')}"
    return "in one corpus" if is_whole_corpus(board.split) else f"in {split_in_words(board.split)}"


def lead(board: Board, address_of: Callable[[Row], str]) -> tuple[str, Markup, Markup]:
    """The tone of a callout, who leads, and whether the lead is real."""
    first, *others = board.rows
    tied = [row for row in others if row.tied_for_first]
    leader = name_link(first.label, address_of(first))
    metric = board_metric(board)
    if is_suite(board):
        metric = (
            "a mean of"
            if len({task.metric for task in board.tasks}) > 1
            else f"a {metric.replace('Mean', 'mean')} of"
        )
    verb = "shares the lead" if others and others[0].rank == 1 else "leads"
    who = join(
        [
            leader,
            f" {verb} with {metric}\N{NO-BREAK SPACE}{first.score:.3f}",
            None if board.condition == CLEAN else f", under {condition_in_words(board.condition)}",
            badges(m for m in first.marks if m != "synthetic"),
        ]
    )
    if not others:
        return "plain", who, tag("p", "It is the only entry so far.")
    if first.rank_range is None:
        few = "A task with fewer than three speakers" if is_suite(board) else "Fewer than three speakers"
        return "plain", who, tag("p", f"{few} cannot show whether the lead is real.")
    doubt = " Too many clips have no speaker id, so the test is optimistic." if board.optimistic else ""
    if tied:
        verdict = tag("strong", "The lead may be chance.")
        return "unsure", who, tag("p", verdict, doubt, " Tied for first with it: ", _names(tied, address_of))
    gap = f" It is {abs(first.score - others[0].score):.3f} ahead, and no other entry is tied for first."
    if not board.lead_is_real:
        return "unsure", who, tag("p", tag("strong", "The lead is not proven."), gap, doubt)
    marks, caveat = {*first.marks, *others[0].marks}, ""
    if SINGLE_RUN in marks:
        caveat += " With single runs, that is about trained models and not their methods."
    if TWO_RUNS in marks:
        caveat += " Two runs estimate their spread poorly, so more seeds would be safer."
    return "sure", who, tag("p", tag("strong", "The lead is real."), gap, caveat)


def _names(rows: Sequence[Row], address_of: Callable[[Row], str]) -> Markup:
    names = join((name_link(row.label, address_of(row)) for row in rows[:_MOST_NAMED]), " · ")
    return names + f" and {len(rows) - _MOST_NAMED:,} more" if len(rows) > _MOST_NAMED else names
