"""Which of a challenge's entries are final, and which are a team's own."""

from functools import lru_cache

from sqlalchemy import ColumnElement, func, select

from affectbench.store.models import EntryRow, TryRow


@lru_cache(maxsize=64)  # Building it takes longer than running it.
def is_final(task: str, split: str) -> ColumnElement[bool]:
    """Whether an entry is the one that its team picked, or else its team's latest."""
    order = (TryRow.picked.desc(), TryRow.received.desc(), TryRow.entry_id.desc())
    place = func.row_number().over(partition_by=EntryRow.owner, order_by=order).label("place")
    placed = (
        select(TryRow.entry_id, place)
        .join(EntryRow)
        .where(EntryRow.task == task, EntryRow.split == split, ~EntryRow.withdrawn)
        .subquery()
    )
    return EntryRow.id.in_(select(placed.c.entry_id).where(placed.c.place == 1))


def is_try_of(team: str) -> ColumnElement[bool]:
    return (EntryRow.owner == team) & EntryRow.id.in_(select(TryRow.entry_id))
