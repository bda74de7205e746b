"""The line of text that says what a score was measured on."""

from affectbench.base.condition_keys import CLEAN
from affectbench.scoring.reference import Reference
from affectbench.scoring.task import protocol_of


def signature(reference: Reference, metric: str, condition: str = CLEAN) -> str:
    """Scores are comparable when their signatures are equal."""
    task = reference.task
    fields = [task.name, f"version:{task.version}", f"split:{reference.split}"]
    if protocol := protocol_of(task).signature:
        fields.append(f"protocol:{protocol}")
    fields += [f"reference:{reference.fingerprint}", f"metric:{metric}"]
    if task.over_folds == "mean":
        fields.append("over-folds:mean")
    if condition != CLEAN:
        fields.append(f"condition:{condition}")
    if reference.synthetic:
        fields.append("synthetic")
    return "|".join(fields)
