"""Corpora as sheets: what an import found, the list of corpora, and a distorted copy."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from affectbench.base.wording import count, some
from affectbench.corpora.report import ImportReport
from affectbench.output.labels import marked_synthetic
from affectbench.output.sheets import Sheet

if TYPE_CHECKING:
    from affectbench.actions.data.distorting import Distorted


def import_sheets(report: ImportReport) -> list[Sheet]:
    """The splits with what could make a score misleading, the classes of each label, and the columns' roles."""
    title = (
        f"{marked_synthetic(report.corpus, report.synthetic)}: {count(report.splits['clips'].sum(), 'clip')}"
    )
    notes = [f"Labels: {some(report.labels, 12) or 'none'}.", *_findings(report)]
    classes = [_counts_sheet(label, table) for label, table in report.classes.items()]
    sheets = [_counts_sheet("split", report.splits, title, notes), *classes]
    if report.columns:
        rows = [(role, some(names, 12)) for role, names in report.columns.items()]
        sheets.append(Sheet(["role", "columns"], rows, notes=["To change a role, pass --column ROLE=NAME."]))
    return sheets


def corpora_sheet(corpora: pd.DataFrame) -> Sheet:
    rows = [
        [
            marked_synthetic(row["corpus"], row["synthetic"]),
            *(row[key] if row["clips"] else None for key in ("clips", "audio", "speakers")),
            "open" if row["open"] else "private",
            row["licence"],
            row["tasks"],
        ]
        for row in corpora.to_dict("records")
    ]
    absent, notes = corpora[corpora["clips"] == 0], []
    if len(absent):
        notes.append('A corpus without a number of clips is not imported yet. See "data import --help".')
    if fetchable := ", ".join(absent["corpus"][absent["fetchable"]]):
        notes.append(f'"data fetch" downloads {fetchable}.')
    return Sheet(["corpus", "clips", "audio", "speakers", "labels", "licence", "tasks"], rows, notes=notes)


def distorted_sheet(done: "Distorted") -> Sheet:
    row = (marked_synthetic(done.corpus, done.synthetic), done.condition, done.clips, str(done.folder))
    note = f"Submit predictions for these files with --condition {done.condition}"
    return Sheet(["corpus", "condition", "clips", "folder"], [row], notes=[note])


def _counts_sheet(corner: str, table: pd.DataFrame, title: str = "", notes: Sequence[str] = ()) -> Sheet:
    return Sheet([corner, *table.columns], table.reset_index().to_numpy().tolist(), title, notes)


def _findings(report: ImportReport) -> list[str]:
    findings = []
    if not report.splits["audio"].any():
        findings.append("There is no audio. You can still score predictions, and run precomputed features.")
    elif missing := report.missing_audio:
        findings.append(f"Missing audio for {count(len(missing), 'clip')}: {some(missing)}")
    for across, where in ((True, "in two splits or folds"), (False, "within one split or fold")):
        groups = [
            " = ".join(f"{clip} ({side})" for clip, side in list(group.items())[:4])
            for group in report.identical_audio
            if (len(set(group.values())) > 1) == across
        ]
        if groups:
            findings.append(f"Identical audio {where}: {some(groups)}")
    if report.unknown_speakers:
        clips = count(report.unknown_speakers, "clip")
        findings.append(f"No speaker id for {clips}. The statistical test counts each as a separate speaker.")
    if report.shared_speakers:
        speakers = [f"{name} ({', '.join(splits)})" for name, splits in report.shared_speakers.items()]
        findings.append(f"{count(len(speakers), 'speaker')} in more than one split: {some(speakers)}")
    if across_folds := report.speakers_across_folds:
        findings.append(f"{count(len(across_folds), 'speaker')} in more than one fold: {some(across_folds)}")
    return findings
