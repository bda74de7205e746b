"""The list of tasks, and the description of one, as sheets."""

from dataclasses import replace

import pandas as pd

from affectbench.actions.data.missing_corpora import command_to_get
from affectbench.actions.data.tasks import Description
from affectbench.output.labels import metric_label, split_label, yes_or_no
from affectbench.output.sheets import Sheet
from affectbench.scoring.verdicts import SHARED_SPEAKERS


def tasks_sheet(tasks: pd.DataFrame) -> Sheet:
    rows = tasks.assign(imported=tasks["imported"].map(yes_or_no)).to_numpy().tolist()
    return Sheet([name.capitalize() for name in tasks.columns], rows)


def task_sheets(found: Description) -> list[Sheet]:
    subject = found.subject
    title = f"{subject.name}: {subject.title}" if subject.title else subject.name
    sheets = [Sheet(["Fact", "Value"], list(found.facts().items()), title, [subject.description.strip()])]
    if found.members:
        advice = [f'Get {corpus} with "{command_to_get(corpus)}".' for corpus in found.missing]
        sheets.append(replace(members_sheet(found), notes=advice))
    if found.splits:
        rows = [(s.name, s.clips, s.speakers, yes_or_no(s.labelled)) for s in found.splits]
        sheets.append(
            Sheet(["Split", "Clips", "Speakers", "Labelled"], rows, notes=shared_speaker_notes(found))
        )
    if found.header:
        layout = "A prediction file has this header, and then a row for each clip of one split:"
        sheets.append(Sheet([], [], notes=[layout, ",".join(found.header)]))
    return sheets


def members_sheet(found: Description) -> Sheet:
    rows = [
        (
            m.name,
            m.corpus,
            m.protocol,
            m.split and split_label(m.split),
            metric_label(m.metric),
            yes_or_no(m.imported),
        )
        for m in found.members
    ]
    return Sheet(["Task", "Corpus", "Protocol", "Split", "Metric", "Imported"], rows)


def shared_speaker_notes(found: Description) -> list[str]:
    splits = [split.name for split in found.splits if split.shares_speakers]
    return [f"Shared speakers in split {', '.join(splits)}: {SHARED_SPEAKERS}."] if splits else []
