"""The list of tasks, and the description of one, as sheets."""

import pandas as pd

from affectbench.actions.data.tasks import Description
from affectbench.output.labels import yes_or_no
from affectbench.output.sheets import Sheet


def tasks_sheet(tasks: pd.DataFrame) -> Sheet:
    rows = tasks.assign(imported=tasks["imported"].map(yes_or_no)).to_numpy().tolist()
    return Sheet([name.capitalize() for name in tasks.columns], rows)


def task_sheets(found: Description) -> list[Sheet]:
    subject = found.subject
    title = f"{subject.name}: {subject.title}" if subject.title else subject.name
    sheets = [Sheet(["Fact", "Value"], list(found.facts().items()), title, [subject.description.strip()])]
    if found.splits:
        rows = [(s.name, s.clips, s.speakers, yes_or_no(s.labelled)) for s in found.splits]
        sheets.append(Sheet(["Split", "Clips", "Speakers", "Labelled"], rows))
    if found.header:
        advice = "A submission has a row for each clip of one split, under this header:"
        sheets.append(Sheet([], [], notes=[advice, ",".join(found.header)]))
    return sheets
