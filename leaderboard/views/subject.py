"""The task, split and condition that a page is about, and the heading that such pages share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

from markupsafe import Markup

from affectbench import (
    Board,
    Breakdown,
    Description,
    Forbidden,
    Phase,
    Refused,
    Task,
    board,
    breakdown,
    challenge,
    describe_task,
)
from affectbench.access.viewers import WorkspaceView
from affectbench.actions.boards.breakdowns import groupings
from affectbench.actions.boards.overview import boards_with_entries
from affectbench.actions.data.missing_corpora import command_to_get
from affectbench.base.condition_keys import CLEAN, condition_name
from affectbench.output.conditions import condition_label
from affectbench.output.labels import metric_label
from affectbench.scoring.scores import metrics_of

from ..blocks import Block, Request, Setting
from ..markup import file_name, join, note, pills, sentence, tag
from .challenge import outside_note
from .commands import commands
from .summaries import badges, synthetic_badge


class Where(TypedDict):
    split: str | None
    condition: str
    workspace: WorkspaceView


@dataclass(frozen=True)
class Subject:
    request: Request
    about: Description
    boards: dict[str, list[str]]
    split: str | None
    condition: str

    @classmethod
    def of(cls, request: Request) -> "Subject":
        if not (name := request.get("task")):
            raise Refused("this address names no task")
        about = request.fetch(describe_task, name)
        boards = request.fetch(boards_with_entries, name)
        split = request.get("split") or next(iter(boards), about.default_split)
        return cls(request, about, boards, split, request.get("condition") or CLEAN)

    @property
    def name(self) -> str:
        return self.about.subject.name

    @property
    def task(self) -> Task | None:
        """None for a suite."""
        return self.about.subject if isinstance(self.about.subject, Task) else None

    @property
    def conditions(self) -> list[str]:
        return self.boards.get(self.split or "", [])

    @property
    def groupings(self) -> list[str]:
        return self.request.fetch(groupings, self.name, split=self.split)

    @property
    def where(self) -> Where:
        return Where(split=self.split, condition=self.condition, workspace=self.request.workspace)

    def board(self, part: str | None = None) -> Board:
        which = {"split": self.split, "condition": self.condition, "metric": self.request.get("metric")}
        return self.request.fetch(board, self.name, part=part, **which)

    def conditions_of(self, *entries: str) -> list[str]:
        """Those under which all these entries are ranked, and the one on view."""

        def ranked(key: str) -> set[str]:
            return {row.label for row in replace(self, condition=key).board().rows}

        return [key for key in self.conditions if key == self.condition or ranked(key).issuperset(entries)]

    def breakdowns(self, *entries: str, metric: str | None = None) -> list[Breakdown]:
        """By target or class, and by speaker, as far as this viewer may see them."""
        ways = ["target", "speaker"] if "speaker" in self.groupings else ["target"]
        results = (breakdown(self.name, *entries, by=by, metric=metric, **self.where) for by in ways)
        return [result for result in results if len(result.scores)]

    @property
    def chosen_entries(self) -> list[str]:
        """Those that the reader has picked out. An entry's page names its own entry before them."""
        entries = self.request.query.get("entry", [])
        if self.request.get("page") == "entry":
            entries = entries[1:]
        return [name for name in entries if name]

    def link(self, page: str, **settings: Setting) -> str:
        """A page about this task and split, which keeps all that the reader has set but `settings`."""
        request = self.request
        if request.static or settings.get("task", self.name) != self.name:
            return request.link(page, **(self._essentials(page) | settings))
        if page == "entry" and isinstance(name := settings.get("entry"), str):
            settings["entry"] = [name, *self.chosen_entries]
        elif page != request.get("page") and "entry" in request.query:
            settings.setdefault("entry", self.chosen_entries)
        return request.changed(page=page, **({"split": self.split} | settings))

    def _essentials(self, page: str) -> dict[str, Setting]:
        """A report has a file for each address, so its links keep only what the page shows."""
        kept: dict[str, Setting] = {"task": self.name, "split": self.split}
        if page in ("board", "compare", "robustness") and self.task:
            kept["metric"] = self.request.get("metric")
        if page in ("board", "entry", "compare") and self.condition != CLEAN:
            kept["condition"] = self.condition
        if page == self.request.get("page"):
            kept |= {key: self.request.query.get(key) for key in ("entry", "a", "b")}
        return kept

    def file_name(self, *parts: str) -> str:
        """For a download. The condition comes early, because a long name is cut short."""
        condition = "" if self.condition == CLEAN else condition_name(self.condition)
        return file_name(self.name, self.split or "", condition, *parts)

    def heading(self, current: str) -> Markup:
        shown = {
            "board": True,
            "compare": bool(self.conditions),
            "analysis": bool(
                self.task and self.about.splits and not phase_of(self.request, self.name, self.split)
            ),
            "robustness": bool(set(self.conditions) - {CLEAN}),
            "task": True,
        }
        tabs = (
            tag(
                "a", page.capitalize(), href=self.link(page), aria_current="page" if page == current else None
            )
            for page, wanted in shown.items()
            if wanted
        )
        shared = any(split.shares_speakers for split in self.about.splits if split.name == self.split)
        title = tag(
            "h1",
            self.about.subject.title or self.name,
            synthetic_badge(self.about.synthetic),
            badges(["shared speakers"]) if shared else None,
        )
        tasks = [member.name for member in self.about.members] or [self.name]
        outside = outside_note(self.request, tasks, self.split)
        return title + outside + tag("nav.tabs", *tabs, aria_label="This task's pages")

    def choices(
        self,
        page: str,
        *,
        metric: str | None = None,
        conditions: bool | Sequence[str] = False,
        splits: bool = True,
    ) -> Markup:
        """Pills for the splits, and where asked for the metrics, and for all or some of the conditions."""
        groups = []
        if splits:
            links = {split: self.link(page, split=split, condition=None, part=None) for split in self.boards}
            groups.append(pills("Split", links, self.split or ""))
        if metric and self.task:
            first, *_ = names = dict.fromkeys((*metrics_of(self.task), metric))
            links = {metric_label(m): self.link(page, metric=None if m == first else m) for m in names}
            groups.append(pills("Metric", links, metric_label(metric)))
        if conditions:
            links = {
                condition_label(key): self.link(page, condition=None if key == CLEAN else key)
                for key in (self.conditions if conditions is True else conditions)
            }
            groups.append(pills("Condition", links, condition_label(self.condition)))
        return tag("div.choices", *groups) if any(groups) else Markup()

    def nothing_yet(self) -> Markup:
        """What to do about a board without entries."""
        if not self.request.workspace.may_change:
            return note("There are no entries yet.")
        if not self.about.imported:
            corpora = "corpus" if len(self.about.missing) == 1 else "corpora"
            steps = commands(self.request, *map(command_to_get, self.about.missing))
            return note(f"Import the {corpora}, and this board can take entries:") + steps
        upload = tag(
            "a", "Upload predictions", href=self.request.link("submit", task=self.name if self.task else None)
        )
        return note(join(["There are no entries yet. ", upload, ", or train a baseline:"])) + commands(
            self.request, f"affectbench run {self.name} --features logmel --head linear"
        )


def imported_tasks(request: Request) -> list[str]:
    """The tasks and suites whose corpora are all in the workspace."""
    catalogue, corpora = request.workspace.catalogue, request.workspace.corpora()
    return [
        name
        for name, each in catalogue.everything.items()
        if all(task.corpus in corpora for task in catalogue.members(each))
    ]


def phase_of(request: Request, task: str, split: str | None) -> Phase | None:
    rules = request.fetch(challenge)
    return rules.phase(task, split) if rules else None


def chosen(
    request: Request, key: str, options: Sequence[str], default: Sequence[str], most: int
) -> list[str]:
    """Those of the address's values that are on offer, or else `default`. Several can also be none."""
    if most > 1 and list(request.query.get(key, ())) == [""]:
        return []
    offered = [value for value in dict.fromkeys(request.query.get(key, ())) if value in options]
    return offered[:most] if offered else list(default)


def unless_hidden(blocks: Iterable[Block]) -> Iterator[Block]:
    """A section, or a line on why this viewer may not see it."""
    try:
        yield from list(blocks)
    except Forbidden as refusal:
        yield note(sentence(refusal.message))
