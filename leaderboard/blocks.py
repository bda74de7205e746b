"""What a page is made of. The app and the static report each know how to show every kind of block."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from markupsafe import Markup

from affectbench.access.viewers import WorkspaceView
from affectbench.output.charts.chart import Chart as Chart
from affectbench.output.charts.chart import Charts as Charts

T = TypeVar("T")
Query = Mapping[str, Sequence[str]]
"""All that decides what a page shows, so that its address can be shared."""
Setting = str | Sequence[str] | None
"""One value of a key, several, or None to leave the key out."""


class Change(str):
    """An address that differs from the page's own in `keys` alone.

    The reader may have changed other keys since the page was drawn, so the browser applies only these.
    """

    keys: Sequence[str]


@dataclass(frozen=True)
class Request:
    workspace: WorkspaceView
    query: Query
    address_of: Callable[[Query], str]
    static: bool = False
    fetched: dict[Hashable, Any] = field(default_factory=dict)
    """One page's, or in a static report all pages'."""

    def fetch(self, call: Callable[..., T], *given: str, **options: str | None) -> T:
        """What a library call gives for this workspace. It is asked once."""
        if (key := (call, given, frozenset(options.items()))) not in self.fetched:
            self.fetched[key] = call(*given, **options, workspace=self.workspace)
        found: T = self.fetched[key]
        return found

    def get(self, key: str) -> str | None:
        return next(iter(self.query.get(key, ())), None) or None

    def link(self, page: str, **settings: Setting) -> str:
        """A page with these settings and no others."""
        return self.address_of(_query({"page": page, **settings}))

    def changed(self, **settings: Setting) -> Change:
        """This address, with some settings replaced or, by None, removed."""
        settings = {"new": None, **settings}  # An entry is pointed out as new only once.
        change = Change(self.address_of(_query({**self.query, **settings})))
        change.keys = list(settings)
        return change


def _query(settings: Mapping[str, Setting]) -> Query:
    return {key: [value] if isinstance(value, str) else value for key, value in settings.items() if value}


@dataclass(frozen=True)
class Control:
    """Edits one key of the query: free text without `options`, else one of them, or up to `most`.

    A reader who takes out the last of several leaves the key with one empty value.
    """

    label: str
    key: str
    chosen: Sequence[str]
    options: Sequence[str] | None = None
    most: int = 1
    hint: str = ""


@dataclass(frozen=True)
class Controls:
    """A static report leaves them out, and shows what they would have chosen."""

    controls: Sequence[Control]


@dataclass(frozen=True)
class Action:
    """A button that changes the workspace, and with `text` a box to write in."""

    label: str
    about: str
    """Identifies what it acts on. A press counts only if the page still has this action on this thing."""
    run: Callable[..., str | None]
    """It is given what was written, if there is a box, and may answer with a message."""
    text: str | None = None
    text_label: str = ""


@dataclass(frozen=True)
class Download:
    label: str
    file_name: str
    content: Callable[[], str | bytes]


@dataclass(frozen=True)
class Downloads:
    downloads: Sequence[Download]
    label: str = "Download"


Block = Markup | Chart | Charts | Controls | Action | Downloads
