"""The short texts that tables, charts and pages share."""

from affectbench.base.condition_keys import CLEAN
from affectbench.scoring.metrics import METRICS


def metric_label(metric: str) -> str:
    """Also of what is no metric itself: a suite's "mean", and a class's "recall" or "f1"."""
    return METRICS[metric].label if metric in METRICS else metric.capitalize()


def heading(task: str, split: str, synthetic: bool, condition: str = CLEAN) -> str:
    text = f"{task}, split {split}"
    if condition != CLEAN:
        text += f", condition {condition}"
    return f"{text} (synthetic data)" if synthetic else text


def marked_synthetic(name: str, synthetic: bool) -> str:
    return f"{name} (synthetic)" if synthetic else name


def p_label(p: float | None) -> str | None:
    if p is None:
        return None
    return "< 0.0001" if p < 0.0001 else f"{p:.4f}"


def yes_or_no(answer: bool) -> str:
    return "yes" if answer else "no"
