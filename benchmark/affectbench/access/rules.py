"""What an organiser's file declares."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, computed_field, model_validator

from affectbench.base.declarations import Declaration
from affectbench.base.display import displayed

State = Literal["upcoming", "open", "closed"]
UNLIMITED = "unlimited"
"""How a file asks for no limit, since TOML has no null."""


def _with_offset(value: object) -> datetime:
    time = datetime.fromisoformat(value) if isinstance(value, str) else value
    if not isinstance(time, datetime) or time.tzinfo is None:
        raise ValueError(
            "give a date, a time and an offset, such as 2027-03-15T23:59:59Z or 2027-03-15T23:59:59-12:00"
        )
    if not 1 < time.year < 9999:
        raise ValueError("the year is out of range")
    return time


def _unlimited_as_none(value: object) -> object:
    if value == UNLIMITED:
        return None
    if isinstance(value, str) or (isinstance(value, int) and value < 1):
        raise ValueError(f'give a whole number from 1 up, or "{UNLIMITED}"')
    return value


def _web_address(text: str) -> str:
    if text and not re.fullmatch(r"https?://[^\s/]\S*", text):
        raise ValueError("give a whole web address, such as https://example.org/challenge")
    return text


Time = Annotated[datetime, BeforeValidator(_with_offset)]
Title = Annotated[str, Field(min_length=1, max_length=200)]
WebAddress = Annotated[str, Field(max_length=2000), AfterValidator(_web_address)]
Quota = Annotated[StrictInt | None, BeforeValidator(_unlimited_as_none)]


def in_words(time: datetime) -> str:
    """
    >>> in_words(datetime.fromisoformat("2027-03-15T23:59:59-12:00"))
    '2027-03-16 11:59:59 UTC'
    """
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


class Phase(Declaration):
    """A period of a challenge, in which teams submit to one split of some tasks."""

    name: Title
    """The split's name, unless given."""
    tasks: tuple[str, ...] = Field(min_length=1)
    split: str
    opens: Time
    closes: Time
    max_entries: Quota = None
    """For each team and task, like `max_per_day`, whose days are those of UTC."""
    max_per_day: Quota = 5
    private_share: float = Field(default=0.5, ge=0, lt=1, strict=True)
    split_by_clip: bool = False
    """Whether clips without a speaker id may be drawn for the parts one by one."""

    @model_validator(mode="before")
    @classmethod
    def _named(cls, given: Any) -> Any:
        return {"name": given.get("split") or "phase", **given} if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.closes <= self.opens:
            raise ValueError("closes must be later than opens")
        return self

    def state(self, time: datetime | None = None) -> State:
        time = time or datetime.now(UTC)
        if time < self.opens:
            return "upcoming"
        return "open" if time <= self.closes else "closed"

    @computed_field(alias="state")  # type: ignore[prop-decorator]
    @property
    def state_now(self) -> State:
        return self.state()


@displayed("name")
class Rules(Declaration):
    """What a challenge's rules file declares."""

    name: Title = "Challenge"
    description: str = Field(default="", max_length=5000)
    """Plain text, in which an empty line begins a paragraph."""
    contact: str = Field(default="", max_length=500)
    """Whom a team asks for its token."""
    url: WebAddress = ""
    """The challenge's own site."""
    data_url: WebAddress = ""
    """Where teams get the kit."""
    phases: tuple[Phase, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({phase.name for phase in self.phases}) < len(self.phases):
            raise ValueError("give each phase a name of its own")
        return self

    def phase(self, task: str, split: str | None) -> Phase | None:
        return next((phase for phase in self.phases if task in phase.tasks and phase.split == split), None)

    def current(self, task: str) -> Phase | None:
        """The task's open phase, or else the last to have closed, or else the first to come."""
        now = datetime.now(UTC)

        def order(phase: Phase) -> tuple[int, float]:
            state = phase.state(now)
            time = phase.closes if state == "closed" else phase.opens
            return ("open", "closed", "upcoming").index(state), abs((now - time).total_seconds())

        return min((phase for phase in self.phases if task in phase.tasks), key=order, default=None)
