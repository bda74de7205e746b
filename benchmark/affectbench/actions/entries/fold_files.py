"""One file for each fold: files that do not overlap and together cover the clips are one run."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from affectbench.actions.entries.seeds import by_seed, named_seed
from affectbench.base.arrays import Ints
from affectbench.base.errors import Refused
from affectbench.base.wording import count, some
from affectbench.scoring.predictions import Piece, Run, invalid, missing_clips
from affectbench.scoring.reference import Reference

_REFUSALS_SHOWN = 10


def joined_runs(reference: Reference, pieces: Sequence[Piece]) -> dict[int, Run]:
    """The runs that the files make, by seed."""
    if all(len(piece.positions) == len(reference) for piece in pieces):
        return by_seed([piece.run for piece in pieces])
    runs, refusals = {}, []
    groups = _by_seed(reference, pieces)
    for seed, group in groups.items():
        if problems := _problems(reference, group):
            refusals.append(_refusal(reference, group, seed if len(groups) > 1 else None, problems))
        else:
            runs[seed] = _joined(reference, group)
    unit = "files" if len(groups) == len(pieces) else "seeds"
    refuse_all(refusals, f"{len(refusals)} of the {len(groups)} {unit} are not valid")
    return runs


def refuse_all(refusals: Sequence[Refused], summary: str) -> None:
    """Raise the only refusal, or one under `summary` that covers them all."""
    if len(refusals) > 1:
        raise Refused(
            summary, [line for each in refusals[:_REFUSALS_SHOWN] for line in str(each).splitlines()]
        )
    if refusals:
        raise refusals[0]


def _by_seed(reference: Reference, pieces: Sequence[Piece]) -> dict[int, list[Piece]]:
    times = _times_predicted(reference, pieces)
    named = defaultdict(list)
    for piece in pieces:
        named[named_seed(piece.run.source)].append(piece)
    groups = {seed: group for seed, group in named.items() if seed is not None}
    if None not in named and (len(groups) == 1 or (times != 1).any()):
        return groups
    # Files that share most of their clips are seeds that lack a few, and no folds.
    if np.mean(times == len(pieces)) > 0.5:
        return {number: [piece] for number, piece in enumerate(pieces)}
    return {0: list(pieces)}


def _times_predicted(reference: Reference, pieces: Sequence[Piece]) -> Ints:
    return np.bincount(np.concatenate([piece.positions for piece in pieces]), minlength=len(reference))


def _problems(reference: Reference, pieces: Sequence[Piece]) -> list[str]:
    times, problems = _times_predicted(reference, pieces), []
    if len(repeated := np.flatnonzero(times > 1)):
        sources = [piece.run.source for piece in pieces if repeated[0] in piece.positions]
        problems.append(
            f"the files overlap on {count(len(repeated), 'clip')}. Clip {reference.ids[repeated[0]]} is in "
            f"{some(sources)}. If those are different seeds, put the seed in every name, as in fold3-seed1.csv."
        )
    if (times == 0).any():
        covered = set(reference.fold_numbers[times > 0].tolist())
        if absent := [name for number, name in enumerate(reference.fold_names) if number not in covered]:
            problems.append(f"no file holds {'fold' if len(absent) == 1 else 'the folds'} {some(absent)}")
        problems.append(missing_clips(reference, np.flatnonzero(times)))
    bare = [piece.run.source for piece in pieces if piece.run.probabilities is None]
    if 0 < len(bare) < len(pieces):
        problems.append(
            f"there are no probabilities in {some(bare)}. Give them in every fold's file, or in none."
        )
    return problems


def _refusal(reference: Reference, pieces: Sequence[Piece], seed: int | None, problems: list[str]) -> Refused:
    if len(pieces) == 1:
        return invalid(reference, pieces[0].run.source, problems)
    files = f"the {len(pieces)} files" if seed is None else f"the {len(pieces)} files of seed {seed}"
    return Refused(f"{files} do not make one {reference.task.name} run (split {reference.split})", problems)


def _joined(reference: Reference, pieces: Sequence[Piece]) -> Run:
    runs = [piece.run for piece in pieces]
    if len(runs) == 1:
        return runs[0]
    source = f"{runs[0].source} with {count(len(runs) - 1, 'more file')}"
    probabilities = [run.probabilities for run in runs if run.probabilities is not None]
    joined = Run(
        source,
        np.concatenate([run.values for run in runs]),
        (*(warning for run in runs for warning in run.warnings), *_other_folds(reference, pieces, source)),
        np.concatenate(probabilities) if probabilities else None,
        tuple(dict.fromkeys(column for run in runs for column in run.other_columns)),
    )
    return joined.take(np.argsort(np.concatenate([piece.positions for piece in pieces])))


def _other_folds(reference: Reference, pieces: Sequence[Piece], source: str) -> list[str]:
    """A warning if the files cut through the task's folds, as another cross-validation would."""
    folds = np.concatenate([np.unique(reference.fold_numbers[piece.positions]) for piece in pieces])
    files = np.bincount(folds[folds >= 0], minlength=1)
    if files.max() <= 1:
        return []
    return [
        f"{source} does not follow the folds of {reference.task.name}: fold {reference.fold_names[files.argmax()]} "
        f"is spread over {files.max()} files. If the models were trained on other folds, the score is not comparable."
    ]
