"""A stored run whose task has since merged some of its classes through synonyms."""

import numpy as np
import pandas as pd

from affectbench.scoring.predictions import probability_column
from affectbench.scoring.reference import class_positions
from affectbench.scoring.task import Task


def for_todays_classes(task: Task, run: pd.DataFrame) -> pd.DataFrame:
    """A stored table as a valid submission. Its columns are the ids, the class, and any probabilities.

    Once the probabilities of merged classes are added up, another class than the stored one may be likeliest.
    So the probabilities decide, as they do in a new file. Where they cannot be added up, the stored class does.
    """
    columns = run.columns[2:]
    if not task.synonyms or columns.empty:
        return run
    positions = class_positions(
        task, pd.Series([name.removeprefix(probability_column("")) for name in columns])
    )
    columns_per_class = np.bincount(positions[positions >= 0], minlength=len(task.classes))
    if columns_per_class.max() <= 1:
        return run
    if columns_per_class.min() == 0 or (run[columns] < 0).any(axis=None):
        return run.drop(columns=columns)
    return run.drop(columns=run.columns[1])
