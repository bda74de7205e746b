"""The quota check: when a team may submit, and how many tries it has left."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta

from affectbench.access.rules import Phase, in_words
from affectbench.access.visibility import not_yet_open
from affectbench.base.errors import Forbidden, Refused
from affectbench.base.wording import count
from affectbench.store.challenges import try_times
from affectbench.store.database import Transaction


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
    renews: datetime | None
    """When the next day brings new tries. None if the phase closes first."""

    def after_one(self) -> "Allowance":
        return replace(self, tries=_left(self.tries, 1), today=_left(self.today, 1))

    @property
    def why_no_try(self) -> str | None:
        """None while a try is left."""
        if self.tries == 0:
            used = count(self.phase.max_entries or 0, "try", "tries")
            return f"your team has used its {used} on {self.task} in phase {self.phase.name}"
        if self.today != 0:
            return None
        used = (
            f"your team has used today's {count(self.phase.max_per_day or 0, 'try', 'tries')} on {self.task}"
        )
        if self.renews:
            return f"{used}. The day ends at {in_words(self.renews)}."
        return f"{used}. The phase closes at {in_words(self.phase.closes)}, before the next day begins."

    def require_one(self) -> None:
        if why := self.why_no_try:
            refusal = OverQuota(why)
            refusal.renews = None if self.tries == 0 else self.renews
            raise refusal


def allowance(transaction: Transaction, phase: Phase, task: str, team: str, now: datetime) -> Allowance:
    days = [received.date() for received in try_times(transaction, task, phase.split, team)]
    day = now.astimezone(UTC).date()
    tries = _left(phase.max_entries, len(days))
    today = _left(phase.max_per_day, days.count(day))
    if tries is not None and today is not None:
        today = min(tries, today)
    tomorrow = datetime.combine(day + timedelta(1), time(), UTC)
    return Allowance(phase, task, tries, today, tomorrow if tomorrow < phase.closes else None)


def _left(limit: int | None, used: int) -> int | None:
    return None if limit is None else max(0, limit - used)


def require_open(phase: Phase, now: datetime) -> None:
    if phase.state(now) == "upcoming":
        raise not_yet_open(phase)
    if phase.state(now) == "closed":
        late = f"the request arrived at {in_words(now)}"
        raise Forbidden(f"phase {phase.name} closed at {in_words(phase.closes)}", [late])
