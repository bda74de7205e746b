"""Scores under noise and reverberation, and each entry's loss from clean."""

from collections.abc import Iterator
from math import isnan
from typing import Any

from markupsafe import Markup

from affectbench.actions.boards.robustness import Robustness, robustness
from affectbench.base.condition_keys import CLEAN
from affectbench.output.labels import heading, metric_label
from affectbench.output.sheets import Sheet
from affectbench.scoring.verdicts import OPTIMISTIC

from ..blocks import Block, Control, Controls, Request
from ..charts.noise import condition_label, noise_chart
from ..charts.style import MOST_SERIES
from ..markup import (
    code,
    file_name,
    name_link,
    note,
    section,
    sheet_downloads,
    table,
    tag,
)
from .subject import Subject, chosen
from .wording import span

_TITLES = ["Entry", "Condition", "Score", "Low", "High", "Loss", "Loss low", "Loss high"]


def robustness_page(request: Request) -> Iterator[Block]:
    subject = Subject.of(request)
    result = robustness(
        subject.name, split=subject.split, metric=request.get("metric"), workspace=request.workspace
    )
    yield subject.heading("robustness") + subject.choices("robustness", metric=result.metric)
    if result.table.empty:
        yield note("No entry has been scored under noise yet.")
        if not request.workspace.visitor:
            yield code(f"affectbench run {subject.name} --features logmel --conditions all")
        return
    names, metric = result.table["entry"].unique().tolist(), metric_label(result.metric)
    entries = chosen(request, "entry", names, names[:MOST_SERIES], MOST_SERIES)
    yield section(
        f"{metric} against noise level",
        "Each model is trained once and scored under every condition. Fewer decibels mean more noise, and bars are 95% intervals.",
    )
    yield Controls([Control("Entries", "entry", entries, names, MOST_SERIES)])
    yield noise_chart(result, entries)
    yield section(
        "Loss from clean",
        f"Each cell has the {metric} lost, its 95% interval, and the {metric} that is left.",
    ) + _losses(subject, result)
    rows = [[None if cell != cell else cell for cell in row] for row in result.table.itertuples(index=False)]
    title = f"{metric} under each condition: {heading(result.task, result.split, result.synthetic)}"
    notes = ["Low and high are the ends of 95% intervals. A loss is the clean score less this one."]
    if result.optimistic:
        notes.append(OPTIMISTIC)
        yield note(OPTIMISTIC)
    data = ["Data"] * result.synthetic, ["synthetic"] * result.synthetic
    sheet = Sheet(_TITLES + data[0], [row + data[1] for row in rows], title, notes)
    yield sheet_downloads(file_name(subject.name, "robustness"), [sheet])


def _losses(subject: Subject, result: Robustness) -> Markup:
    def cell(row: Any) -> Markup:
        if row is None or isnan(row.loss):
            return tag("td.number", row and tag("strong", f"{row.score:.3f}"))
        interval = None if isnan(row.loss_low) else tag("small", span((row.loss_low, row.loss_high)))
        return tag(
            "td.number",
            tag("strong", f"{row.loss:.3f}".replace("-", "−")),
            interval,
            tag("small", f"{row.score:.3f} left"),
            style=f"background:rgba(230,159,0,{min(max(row.loss, 0), 0.6):.2f})",
        )

    entries: dict[str, dict[str, Any]] = {}
    for row in result.table.itertuples():
        entries.setdefault(str(row.entry), {})[str(row.condition)] = row
    lines = (
        tag(
            "tr",
            tag(
                "td.entry",
                name_link(
                    name,
                    subject.link(
                        "entry", entry=name, condition=None if CLEAN in found else next(iter(found))
                    ),
                ),
            ),
            *(cell(found.get(key)) for key in result.conditions),
        )
        for name, found in entries.items()
    )
    titles = (
        f"Clean {metric_label(result.metric)}" if key == CLEAN else condition_label(key)
        for key in result.conditions
    )
    return table([tag("th", "Entry"), *(tag("th.number", title) for title in titles)], lines)
