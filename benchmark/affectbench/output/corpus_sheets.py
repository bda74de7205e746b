"""Corpora as sheets: what an import found, the list of corpora, and a distorted copy."""

from collections.abc import Sequence

import pandas as pd

from affectbench.base.wording import count, some
from affectbench.corpora.report import ImportReport
from affectbench.output.sheets import Sheet


def import_sheets(report: ImportReport) -> list[Sheet]:
    """The splits with what could make a score misleading, then the classes of each label."""
    title = f"{_corpus_name(report.corpus, report.synthetic)}: {count(report.splits['clips'].sum(), 'clip')}"
    notes = [f"Labels: {some(report.labels, 12) or 'none'}.", *_findings(report)]
    classes = [_counts_sheet(label, table) for label, table in report.classes.items()]
    return [_counts_sheet("split", report.splits, title, notes), *classes]


def _corpus_name(corpus: str, synthetic: bool) -> str:
    return f"{corpus} (synthetic)" if synthetic else corpus


def _counts_sheet(corner: str, table: pd.DataFrame, title: str = "", notes: Sequence[str] = ()) -> Sheet:
    return Sheet([corner, *table.columns], table.reset_index().to_numpy().tolist(), title, notes)


def _findings(report: ImportReport) -> list[str]:
    findings = []
    if not report.splits["audio"].any():
        findings.append("No audio: enough to score, and to run precomputed features.")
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
        findings.append(f"No speaker id for {clips}. In a verdict, each counts as a speaker of its own.")
    if report.shared_speakers:
        speakers = [f"{name} ({', '.join(splits)})" for name, splits in report.shared_speakers.items()]
        findings.append(f"{count(len(speakers), 'speaker')} on both sides of a split: {some(speakers)}")
    return findings
