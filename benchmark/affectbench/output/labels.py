"""The short texts that tables, charts and pages share."""

import math
from collections.abc import Iterable, Sequence

from affectbench.base.condition_keys import CLEAN
from affectbench.base.wording import listed
from affectbench.corpora.manifest import WHOLE_CORPUS
from affectbench.output.sheets import Number
from affectbench.scoring.catalogue import OWN_SPLITS
from affectbench.scoring.metrics import METRICS
from affectbench.scoring.significance import LEVEL, ROUNDING


def metric_label(metric: str) -> str:
    """Also of what is no metric itself: a suite's "mean", and a class's "recall" or "f1"."""
    return METRICS[metric].label if metric in METRICS else metric.capitalize()


def heading(task: str, split: str, synthetic: bool, condition: str = CLEAN) -> str:
    text = task if split in (WHOLE_CORPUS, OWN_SPLITS) else f"{task}, split {split}"
    if condition != CLEAN:
        text += f", condition {condition}"
    return f"{text} (synthetic data)" if synthetic else text


def metric_meaning(metric: str) -> str:
    """
    >>> metric_meaning("mae")
    'the mean absolute error, on the scale of the labels. Lower is better.'
    """
    known = METRICS[metric]
    return f"{known.meaning}. {'Lower' if known.lower_is_better else 'Higher'} is better."


def is_whole_corpus(split: str | None) -> bool:
    return split == WHOLE_CORPUS


def split_label(split: str) -> str:
    return "all clips" if is_whole_corpus(split) else split


def marked_synthetic(name: str, synthetic: bool) -> str:
    return f"{name} (synthetic)" if synthetic else name


def p_label(p: float | None) -> str | None:
    """Rounding never gives 0, and never carries a p across the level of the test.

    >>> p_label(0.0123), p_label(1e-9), p_label(0.04999), p_label(None)
    ('0.0123', '< 0.0001', '0.0499', None)
    """
    if p is None or math.isnan(p):
        return None
    if p < 0.0001:
        return "< 0.0001"
    return f"{min(p, LEVEL - 0.0001) if p < LEVEL else p:.4f}"


def p_cell(p: float | None) -> Number | None:
    """A p-value for a sheet, whose CSV keeps every digit."""
    label = p_label(p)
    return None if label is None else Number(p, label)


def interval_label(interval: Sequence[float] | None, places: int = 3) -> str | None:
    """An end that is not 0 never looks like 0, because its sign decides the verdict.

    >>> interval_label((0.61234, 0.7)), interval_label((-0.0002, 0.05)), interval_label(None)
    ('[0.612, 0.700]', '[-0.0002, 0.050]', None)
    """
    if interval is None or any(map(math.isnan, interval)):
        return None
    low, high = (_interval_end(end, places) for end in interval)
    return f"[{low}, {high}]"


def _interval_end(end: float, places: int) -> str:
    while abs(end) > ROUNDING and round(end, places) == 0:
        places += 1
    return f"{end:z.{places}f}"


def score_label(metric: str, task_metrics: Iterable[str]) -> str:
    """A metric's label, or for a suite's "mean" what it is the mean of.

    >>> score_label("uar", ["uar"]), score_label("mean", ["uar", "uar"]), score_label("mean", ["ccc", "uar"])
    ('UAR', 'Mean UAR', 'Mean of CCC and UAR')
    """
    labels = [metric_label(each) for each in dict.fromkeys(task_metrics)]
    if metric != "mean" or not labels:
        return metric_label(metric)
    return f"Mean {labels[0]}" if len(labels) == 1 else f"Mean of {listed(labels)}"


def yes_or_no(answer: bool) -> str:
    return "yes" if answer else "no"
