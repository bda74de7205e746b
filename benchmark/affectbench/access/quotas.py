"""When a team may submit, and how often."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from affectbench.access.rules import Phase, in_words
from affectbench.access.visibility import not_yet_open
from affectbench.base.errors import Forbidden, Refused
from affectbench.base.wording import count
from affectbench.store.models import EntryRow, TryRow


class OverQuota(Refused):
    """No try is left. `renews` is when there will be one, if ever."""

    renews: datetime | None = None


@dataclass(frozen=True)
class Allowance:
    """The tries that a team has left on one task. None is no limit."""

    phase: Phase
    task: str
    tries: int | None
    today: int | None
    tomorrow: datetime

    def after_one(self) -> "Allowance":
        return replace(self, tries=self.tries and self.tries - 1, today=self.today and self.today - 1)

    def require_one(self) -> None:
        if self.tries == 0:
            used = count(self.phase.max_entries or 0, "try", "tries")
            raise OverQuota(f"your team has used its {used} on {self.task} in phase {self.phase.name}")
        if self.today == 0:
            used = count(self.phase.max_per_day or 0, "try", "tries")
            refusal = OverQuota(
                f"your team has used today's {used} on {self.task}. The day ends at {in_words(self.tomorrow)}."
            )
            refusal.renews = self.tomorrow
            raise refusal


def allowance(session: Session, phase: Phase, task: str, team: str, now: datetime) -> Allowance:
    mine = (EntryRow.task == task, EntryRow.split == phase.split, EntryRow.owner == team)
    days = [moment.date() for moment in session.scalars(select(TryRow.received).join(EntryRow).where(*mine))]
    day = now.astimezone(UTC).date()
    tries = phase.max_entries and max(0, phase.max_entries - len(days))
    today = phase.max_per_day and max(0, phase.max_per_day - days.count(day))
    if tries is not None and today is not None:
        today = min(tries, today)
    return Allowance(phase, task, tries, today, datetime.combine(day + timedelta(1), time(), UTC))


def require_open(phase: Phase, now: datetime) -> None:
    if phase.state(now) == "upcoming":
        raise not_yet_open(phase)
    if phase.state(now) == "closed":
        raise Forbidden(f"phase {phase.name} closed at {in_words(phase.closes)}")
