"""What a score means, for a reader who has not opened the manual."""

from collections.abc import Iterable

from markupsafe import Markup

from affectbench import Board
from affectbench.base.condition_keys import CLEAN
from affectbench.base.wording import count
from affectbench.output.board_sheets import best_run_label
from affectbench.output.conditions import DECIBELS, condition_in_words
from affectbench.output.labels import is_whole_corpus, metric_label, metric_meaning, split_label
from affectbench.scoring.catalogue import OWN_SPLITS
from affectbench.scoring.protocols import PROTOCOLS
from affectbench.scoring.verdicts import SHARED_SPEAKERS

from ..markup import facts, join, note, tag

REAL_LEAD = "A lead is real when it should hold for new speakers, and after training again."
RANK_RANGE = (
    "A rank range has the ranks that an entry could take with other speakers and seeds, with 95% confidence. "
    "The shaded entries are tied for first, because their range includes 1."
)
WHY_VERDICTS_DIFFER = (
    "The board can call two entries tied although Compare calls their gap real. Compare tests the one pair "
    "that you chose. The board tests each entry against all the others, and some of so many gaps are large "
    "by luck, so it asks for more evidence. Go by the board if you chose the pair after seeing the scores."
)


def split_in_words(split: str) -> str:
    """
    >>> split_in_words("all"), split_in_words("val")
    ('all clips', 'the val split')
    """
    if split == OWN_SPLITS:
        return "each task's own split"
    return split_label(split) if is_whole_corpus(split) else f"the {split} split"


def metrics_explained(metrics: Iterable[str]) -> Markup:
    """A sentence for each of these metrics, and which way is better. A suite's "mean" has none."""
    names = [name for name in dict.fromkeys(metrics) if name != "mean"]
    sentences = (tag("strong", metric_label(m)) + f" is {metric_meaning(m)}" for m in names)
    return join(sentences, " ")


def score_explained(board: Board) -> Markup:
    """What belongs beside a board's scores: the metric, the protocol, shared speakers and any noise."""
    lines = [note(metrics_explained(task.metric for task in board.tasks), " ", _protocol(board))]
    if board.shares_speakers:
        lines.append(note(tag("strong", "Shared speakers:"), f" {SHARED_SPEAKERS}."))
    if board.condition != CLEAN:
        condition = tag("strong", f"These scores are with {condition_in_words(board.condition)}.")
        lines.append(note(condition, " ", DECIBELS))
    return join(lines)


def columns_explained(board: Board) -> Markup:
    columns = {
        "Rank range": RANK_RANGE,
        "95% interval": "Where the score probably lies for new speakers, after training again.",
    }
    if any(row.sd is not None for row in board.rows):
        columns["Runs"] = (
            "How many models were trained, each from another random seed. The score is their mean."
        )
        columns[f"SD and {best_run_label(board)}"] = (
            "The standard deviation of the runs' scores, and the best of them."
        )
    return facts(columns)


def _protocol(board: Board) -> str:
    # A protocol's settings follow its name, in brackets.
    protocols = [PROTOCOLS[task.protocol.partition(" ")[0]] for task in board.tasks]
    first = board.tasks[0]
    if len(board.tasks) == 1:
        if not first.folds:
            return protocols[0].meaning
        how = "is the mean over" if first.over_folds == "mean" else "pools the predictions of"
        return f"{protocols[0].meaning} The score {how} {count(first.folds, 'fold')}."
    mean = f"The mean gives each of the {len(board.tasks)} tasks the same weight."
    if len(set(protocols)) == 1:
        return f"{protocols[0].meaning} {mean}"
    if board.shares_speakers or board.optimistic:
        return mean
    return f"No task trains on the speakers whom it scores. {mean}"
