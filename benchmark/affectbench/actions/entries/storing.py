"""The one way from checked runs to a stored entry, for files, teams, entry folders and heads alike."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from affectbench.actions.entries.displacing import (
    displace_conditions,
    displace_entry,
    where_kept,
    with_source,
)
from affectbench.actions.entries.seeds import counted_runs
from affectbench.base.arrays import Array, Ints
from affectbench.base.condition_keys import CLEAN, condition_name
from affectbench.base.errors import Refused
from affectbench.base.names import valid_name
from affectbench.scoring.predictions import Run, take_clips
from affectbench.scoring.reference import Reference
from affectbench.scoring.scores import Measurement, measure
from affectbench.store.database import Transaction
from affectbench.store.entries import StoredEntry, add_entry, find_entry, move_try, set_origin, set_withdrawn
from affectbench.store.origin import Origin, changed_details
from affectbench.store.runs import (
    PackedRun,
    has_probabilities,
    pack,
    refresh_runs,
    run_digests,
    same_predictions,
    save_runs,
    without_probabilities,
)
from affectbench.store.standings import save_scores

Outcome = Literal["stored", "replaced", "updated", "unchanged"]
GAINED_PROBABILITIES = "Their probabilities are now kept too."


@dataclass(frozen=True, eq=False)
class Draft:
    """An entry that is scored and packed, so that writing it holds the database only briefly."""

    reference: Reference
    name: str
    owner: str
    origin: Origin
    runs: dict[str, dict[int, PackedRun]]
    """By condition and seed."""
    measured: dict[Reference, dict[str, dict[str, Measurement]]]
    """On the reference or on each of its parts, by condition."""

    def namesake(self, transaction: Transaction) -> StoredEntry | None:
        """The stored entry that has its name."""
        return find_entry(transaction, self.reference.task.name, self.reference.split, self.name, self.owner)

    def repeats(self, condition: str, digests: Mapping[int, str], *, same_model: bool = False) -> bool:
        """Whether a condition's runs are these stored ones, under whichever seeds."""
        ours, stored = sorted(run.digest for run in self.runs[condition].values()), sorted(digests.values())
        if same_model:
            stored = list(map(without_probabilities, stored))
        # A single run stands for any number of repeats of it.
        if len(ours) == 1:
            ours *= len(stored)
        elif len(stored) == 1:
            stored *= len(ours)
        return len(ours) == len(stored) and all(map(same_predictions, ours, stored))


@dataclass(frozen=True)
class Written:
    """What storing an entry did."""

    entry_id: int
    outcome: Outcome
    """`updated` if the predictions were there already, and something else about the entry changed."""
    changes: tuple[str, ...] = ()
    """A sentence for each thing that happened to what was there before."""
    displaced: str | None = None
    """The name of the withdrawn entry that keeps what was replaced."""


def draft(
    reference: Reference,
    name: str,
    runs: Mapping[str, Mapping[int, Run]],
    origin: Origin,
    owner: str = "",
    *,
    order: Ints | None = None,
    parts: Mapping[Reference, Ints] | None = None,
) -> Draft:
    """An entry of checked runs, which are given by condition and seed.

    A team's runs list the clips in another order, so `order` says where in a run each clip of the reference
    is. They are scored on `parts` in place of the whole, and each part comes with such positions too.
    """
    counted = {condition: counted_runs(seeds) for condition, seeds in runs.items()}

    def values(condition: str, positions: Ints | None) -> Iterator[Array]:
        for run in counted[condition].values():
            yield run.values if positions is None else take_clips(run.values, positions)

    scored: Mapping[Reference, Ints | None] = {reference: order}
    if parts:
        scored = parts
    measured = {
        part: {condition: measure(part, values(condition, positions)) for condition in counted}
        for part, positions in scored.items()
    }
    packed = {
        condition: {
            seed: pack(reference, run if order is None else run.take(order)) for seed, run in seeds.items()
        }
        for condition, seeds in counted.items()
    }
    return Draft(reference, valid_name(name), owner, origin, packed, measured)


def write_entry(
    transaction: Transaction, entry: Draft, stated: Collection[str], replace: bool = False
) -> Written:
    """Write what is new in `entry`. Nothing that it replaces is deleted.

    Where it joins or repeats a stored entry, only the `stated` fields of that entry's origin change.
    """
    if (namesake := entry.namesake(transaction)) is None:
        return Written(_add(transaction, entry).id, "stored")
    stored, before = run_digests(transaction, namesake.id), namesake.origin
    fresh = [key for key in entry.runs if key not in stored]
    other_system = entry.origin.identity != before.identity
    # On another device, the same model's probabilities differ in their last digits.
    same_model = bool(before.identity) and not other_system
    differing = [
        key
        for key in entry.runs
        if key in stored and not entry.repeats(key, stored[key], same_model=same_model)
    ]
    if not replace and (differing or (fresh and other_system)):
        raise _name_in_use(namesake, differing, fresh)
    if replace and _is_other_model(entry, before, stored, differing):
        displaced = displace_entry(transaction, namesake)
        successor = _add(transaction, entry)
        move_try(transaction, namesake.id, successor.id)
        return Written(successor.id, "replaced", (where_kept(displaced, entry.name),), displaced.name)

    kept = displace_conditions(transaction, namesake, differing) if differing else None
    _save(transaction, namesake.id, entry, [*fresh, *differing])
    repeated = entry.runs.keys() - {*fresh, *differing}
    for key in repeated:
        refresh_runs(transaction, entry.reference.task, namesake.id, key, entry.runs[key])
    refreshed = run_digests(transaction, namesake.id)
    after = before.model_copy(update={field: getattr(entry.origin, field) for field in stated})
    made_by_this_run = entry.origin.identity == after.identity
    brought = entry.runs if made_by_this_run else [*fresh, *differing]
    set_origin(transaction, namesake.id, with_source(after, brought, entry.origin))
    changes = list(changed_details(before, after))
    if any(_with_probabilities(refreshed[key]) != _with_probabilities(stored[key]) for key in repeated):
        changes.append(GAINED_PROBABILITIES)
    if namesake.withdrawn:
        set_withdrawn(transaction, namesake.id, False)
        changes.append("It was withdrawn, and is back on its board.")
    if kept:
        return Written(namesake.id, "replaced", (*changes, where_kept(kept, entry.name)), kept.name)
    if fresh:
        return Written(namesake.id, "stored", tuple(changes))
    return Written(namesake.id, "updated" if changes or after != before else "unchanged", tuple(changes))


def _with_probabilities(digests: Mapping[int, str]) -> list[int]:
    return [seed for seed, digest in digests.items() if has_probabilities(digest)]


def _is_other_model(
    entry: Draft, before: Origin, stored: Collection[str], differing: Collection[str]
) -> bool:
    """Whether `entry` must not share a name with any stored run: conditions compare one model with itself."""
    if CLEAN in differing:
        return True
    if CLEAN not in entry.runs or entry.origin.identity in ("", before.identity):
        return False
    return any(key in differing or key not in entry.runs for key in stored)


def _name_in_use(namesake: StoredEntry, differing: Collection[str], fresh: Collection[str]) -> Refused:
    has = (
        f'{namesake.task} already has {"a withdrawn" if namesake.withdrawn else "an"} entry "{namesake.name}"'
    )
    if CLEAN in differing:
        return Refused(f"{has} with other predictions. Choose another name, or pass --replace.")
    names = ", ".join(map(condition_name, differing or fresh))
    if differing:
        return Refused(f"{has} with other predictions for {names}. Choose another name, or pass --replace.")
    return Refused(
        f"{has} that was made another way. If the predictions for {names} are from the same model, "
        "pass --replace to add them. Otherwise choose another name."
    )


def _add(transaction: Transaction, entry: Draft) -> StoredEntry:
    task, split = entry.reference.task.name, entry.reference.split
    added = add_entry(transaction, task, split, entry.name, entry.owner, entry.origin, datetime.now(UTC))
    _save(transaction, added.id, entry, entry.runs)
    return added


def _save(transaction: Transaction, entry_id: int, entry: Draft, conditions: Collection[str]) -> None:
    for key in conditions:
        save_runs(transaction, entry_id, key, entry.runs[key])
        for reference, measured in entry.measured.items():
            save_scores(transaction, reference, entry_id, key, list(entry.runs[key]), measured[key])
