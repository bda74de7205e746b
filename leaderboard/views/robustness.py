"""Scores under noise and reverberation, and each entry's loss from clean."""

from collections.abc import Iterator
from math import isnan
from typing import Any

from markupsafe import Markup

from affectbench import Robustness, robustness
from affectbench.base.condition_keys import CLEAN
from affectbench.base.wording import some_names
from affectbench.output.analysis_sheets import robustness_notes, robustness_sheet
from affectbench.output.charts.noise import noise_chart
from affectbench.output.charts.vega_lite import MOST_SERIES
from affectbench.output.conditions import DECIBELS, condition_label
from affectbench.output.labels import score_label

from ..blocks import Block, Control, Controls, Request
from ..markup import callout, file_name, name_link, note, section, sheet_downloads, table, tag
from .commands import commands
from .explanations import metrics_explained
from .subject import Subject, chosen
from .summaries import span


def robustness_page(request: Request) -> Iterator[Block]:
    subject = Subject.of(request)
    result = robustness(
        subject.name, split=subject.split, metric=request.get("metric"), workspace=request.workspace
    )
    yield subject.heading("robustness") + subject.choices("robustness", metric=result.metric)
    if result.table.empty:
        yield note("No entry has been scored under noise yet.")
        if request.workspace.may_see_machine:
            yield commands(request, f"affectbench run {subject.name} --features logmel --conditions all")
        return
    names, metric = result.table["entry"].unique().tolist(), score_label(result.metric, result.mean_of)
    entries = chosen(request, "entry", names, names[:MOST_SERIES], MOST_SERIES)
    yield section(
        f"{metric} against noise level",
        "Each model is trained once and scored under every condition. Bars are 95% intervals. ",
        metrics_explained(result.mean_of or [result.metric]),
    ) + note(DECIBELS)
    yield Controls([Control("Entries", "entry", entries, names, MOST_SERIES)])
    if absent := [name for name in subject.chosen_entries if name in result.clean_only]:
        yield callout(
            "plain",
            "Not every chosen entry is shown.",
            tag("p", f"Scored on clean audio alone: {some_names(absent, 12)}."),
        )
    if entries:
        yield noise_chart(result, entries)
    yield section(
        "Loss from clean",
        f"Each cell has the rise in {metric}, its 95% interval, and the {metric} that is reached."
        if result.lower_is_better
        else f"Each cell has the {metric} lost, its 95% interval, and the {metric} that is left.",
    ) + _losses(subject, result)
    yield from map(note, robustness_notes(result))
    yield sheet_downloads(
        file_name(subject.name, result.split, result.metric, "robustness"), [robustness_sheet(result)]
    )


def _losses(subject: Subject, result: Robustness) -> Markup:
    def cell(row: Any) -> Markup:
        if row is None:
            return tag("td.number", tag("small", "not run"))
        if row.condition == CLEAN:
            return tag("td.number", tag("strong", f"{row.score:.3f}"))
        if isnan(row.loss):
            return tag("td.number", tag("small", "loss unknown"), tag("small", f"{row.score:.3f} reached"))
        interval = None if isnan(row.loss_low) else tag("small", span((row.loss_low, row.loss_high)))
        # An error has the labels' own scale, so its rise is shaded as a share of the error.
        shade = row.loss / row.score if result.lower_is_better and row.score else row.loss
        return tag(
            "td.number",
            tag("strong", f"{row.loss:z.3f}".replace("-", "−")),
            interval,
            tag("small", f"{row.score:.3f} {'reached' if result.lower_is_better else 'left'}"),
            style=f"background:rgba(230,159,0,{min(max(shade, 0), 0.6):.2f})",
        )

    entries: dict[str, dict[str, Any]] = {}
    for row in result.table.itertuples():
        entries.setdefault(str(row.entry), {})[str(row.condition)] = row
    lines = []
    for name, found in entries.items():
        address = subject.link("entry", entry=name, condition=None if CLEAN in found else next(iter(found)))
        cells = (cell(found.get(key)) for key in result.conditions)
        lines.append(tag("tr", tag("td.entry", name_link(name, address)), *cells))
    titles = (
        f"Clean {score_label(result.metric, result.mean_of)}" if key == CLEAN else condition_label(key)
        for key in result.conditions
    )
    losses = table([tag("th", "Entry"), *(tag("th.number", title) for title in titles)], lines)
    if all(CLEAN in found for found in entries.values()):
        return losses
    return losses + note("A loss is unknown where the entry has no run on clean audio to compare with.")
