from dataclasses import replace

from affectbench.output.entry_sheets import fold_notes
from affectbench.scoring.scores import FoldScores, Score


def test_tasks_that_are_scored_alike_share_one_note():
    folds = {"uar": FoldScores(pooled=0.5, mean=0.4, sd=0.1)}
    first = Score("a", "all", "uar", 0.5, {"uar": 0.5}, {}, [0.5], 1, None, 0.5, "", folds=folds)
    second = replace(first, task="b")
    assert fold_notes([first, second]) == [
        "Each cross-validated task is scored by UAR of all folds' predictions, pooled."
    ]
    assert fold_notes([first, first, replace(second, over_folds="mean")]) == [
        "a is scored by UAR of all folds' predictions, pooled.",
        "b is scored by UAR as the mean of the folds' own scores.",
    ]
