"""What a task asks for, and how to hand it in."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from markupsafe import Markup

from affectbench import Forbidden, Split, Task, template
from affectbench.output.labels import is_whole_corpus, split_label, yes_or_no
from affectbench.output.sheets import Sheet
from affectbench.output.task_sheets import members_sheet, shared_speaker_notes
from affectbench.scoring.task import protocol_of
from affectbench.tables.writing import csv_bytes

from ..blocks import Block, Download, Downloads, Request
from ..markup import code, facts, file_name, join, note, section, sheet_table, tag
from .explanations import metrics_explained
from .subject import Subject, phase_of
from .summaries import marks_explained


def task_page(request: Request) -> Iterator[Block]:
    subject = Subject.of(request)
    about, task = subject.about, subject.task
    known: dict[str, object] = {"Name": tag("code", subject.name)}
    known |= {key.capitalize(): value for key, value in about.facts().items()}
    if is_whole_corpus(about.default_split) and "Default split" in known:
        del known["Default split"]
    if task is None:
        links = (
            tag("a", m.name, href=subject.link("task", task=m.name, split=m.split)) for m in about.members
        )
        known["Mean of"] = join(links, ", ")
    else:
        known["Protocol"] = f"{known['Protocol']}. {protocol_of(task).meaning}"
        known["Metrics"] = join((metrics_explained([metric]) for metric in task.metrics), Markup("<br/>"))
        if not task.classes:
            known["Targets"] = ", ".join(task.targets)
    yield subject.heading("task")
    yield (
        tag("p.lede", about.subject.description)
        + facts(known)
        + marks_explained(["synthetic"] if about.synthetic else [])
    )
    if about.members:
        yield (
            section("Tasks")
            + sheet_table(members_sheet(about))
            + note(metrics_explained(m.metric for m in about.members))
        )
    if about.splits:
        rows = [
            (split_label(s.name), s.clips, s.speakers or None, _labelled(subject, s)) for s in about.splits
        ]
        yield section("Clips") + sheet_table(Sheet(["Split", "Clips", "Known speakers", "Labelled"], rows))
        yield from map(note, shared_speaker_notes(about))
    elif not about.imported:
        yield subject.nothing_yet()
    if task:
        yield from _format(subject, task)


def _labelled(subject: Subject, split: Split) -> str:
    first = subject.request.workspace.catalogue.members(subject.about.subject)[0]
    return "hidden" if phase_of(subject.request, first.name, split.name) else yes_or_no(split.labelled)


def _format(subject: Subject, task: Task) -> Iterator[Block]:
    yield (
        section("Submission format")
        + note(
            "Give one CSV file for each seed, or for each fold of a seed as in fold3-seed1.csv. "
            "A seed has a row for every clip of the split, in any order, under this header:"
        )
        + code(",".join(subject.about.header))
    )
    downloads = []
    for split in subject.about.splits:
        with suppress(Forbidden):
            if split.labelled and split.name != "train":
                blank = template(task.name, split=split.name, workspace=subject.request.workspace)
                name = f"{file_name(task.name, split.name, 'template')}.csv"
                downloads.append(
                    Download(
                        f"Template for {split_label(file_name(split.name))}", name, partial(csv_bytes, blank)
                    )
                )
    if downloads:
        yield Downloads(downloads)
    if unlabelled := [split.name for split in subject.about.splits if not split.labelled]:
        yield note(
            f"Without labels, {' and '.join(unlabelled)} cannot be scored here, so there is no template."
        )
