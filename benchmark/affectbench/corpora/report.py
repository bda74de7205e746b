"""What an import found: the size of each split, and anything that could make a score misleading."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from affectbench.base.wording import count, some
from affectbench.corpora.audio_files import identical_files
from affectbench.corpora.manifest import CORE_COLUMNS, WHOLE_CORPUS, Manifest
from affectbench.output.sheets import Sheet

_MOST_CLASSES_SHOWN = 40


@dataclass(frozen=True, eq=False)
class ImportReport:
    corpus: str
    open: bool
    synthetic: bool
    splits: pd.DataFrame
    """For each split, how many `clips`, known `speakers`, clips that are `labelled` and clips with `audio`."""
    labels: tuple[str, ...]
    classes: dict[str, pd.DataFrame]
    """For each label that has classes, the clips of each class (rows) in each split (columns)."""
    missing_audio: tuple[str, ...]
    identical_audio: tuple[dict[str, str], ...]
    """Clips whose files have the same bytes, each with its split or, without splits, its speaker's fold."""
    shared_speakers: dict[str, tuple[str, ...]]
    """Speakers on two sides of the partition, with their splits."""
    unknown_speakers: int
    """How many clips have no speaker id."""
    next_step: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        tables = {label: counts.to_dict() for label, counts in self.classes.items()}
        return {**vars(self), "splits": self.splits.to_dict("index"), "classes": tables}

    def sheets(self) -> list[Sheet]:
        title = f"{self.corpus}{' (synthetic)' * self.synthetic}: {count(self.splits['clips'].sum(), 'clip')}"
        notes = [f"Labels: {some(self.labels, 12) or 'none'}.", *self._findings()]
        counts = [_sheet(label, table) for label, table in self.classes.items()]
        return [_sheet("split", self.splits, title, notes), *counts]

    def _findings(self) -> list[str]:
        findings = []
        if not self.splits["audio"].any():
            findings.append("No audio: enough to score, and to run precomputed features.")
        elif self.missing_audio:
            findings.append(
                f"Missing audio for {count(len(self.missing_audio), 'clip')}: {some(self.missing_audio)}"
            )
        for across, where in ((True, "in two splits or folds"), (False, "within one split or fold")):
            groups = [
                " = ".join(f"{clip} ({side})" for clip, side in list(group.items())[:4])
                for group in self.identical_audio
                if (len(set(group.values())) > 1) == across
            ]
            if groups:
                findings.append(f"Identical audio {where}: {some(groups)}")
        if self.unknown_speakers:
            clips = count(self.unknown_speakers, "clip")
            findings.append(f"No speaker id for {clips}. In a verdict, each counts as a speaker of its own.")
        if self.shared_speakers:
            speakers = [f"{name} ({', '.join(splits)})" for name, splits in self.shared_speakers.items()]
            findings.append(f"{count(len(speakers), 'speaker')} on both sides of a split: {some(speakers)}")
        return findings


def _sheet(corner: str, table: pd.DataFrame, title: str = "", notes: list[str] | None = None) -> Sheet:
    return Sheet([corner, *table.columns], table.reset_index().to_numpy().tolist(), title, notes or ())


def report_on(manifest: Manifest, labels: list[str]) -> ImportReport:
    clips, order = manifest.clips, list(manifest.splits)
    labelled = clips[labels].notna().any(axis=1)
    splits = clips[list(CORE_COLUMNS)].assign(labelled=labelled).groupby("split")
    sizes = splits.agg(
        clips=("id", "size"),
        speakers=("speaker", "nunique"),
        labelled=("labelled", "sum"),
        audio=("audio", "count"),
    )
    classes = {
        label: clips.groupby([label, "split"])
        .size()
        .unstack(fill_value=0)
        .reindex(columns=order, fill_value=0)
        for label in labels
        if clips[label].dtype == "str" and 0 < clips[label].nunique() <= _MOST_CLASSES_SHOWN
    }
    return ImportReport(
        corpus=manifest.corpus,
        open=manifest.open,
        synthetic=manifest.synthetic,
        splits=sizes.loc[order],
        labels=tuple(labels),
        classes=classes,
        missing_audio=tuple(clips["id"][clips["audio"].isna()].tolist()),
        identical_audio=_identical_audio(clips[list(CORE_COLUMNS)].dropna(subset="audio")),
        shared_speakers=shared_speakers(clips),
        unknown_speakers=int(clips["speaker"].isna().sum()),
    )


def shared_speakers(clips: pd.DataFrame) -> dict[str, tuple[str, ...]]:
    """Test splits count as one side, since no model learns from any of them."""
    pairs = clips[["speaker", "split"]].dropna().drop_duplicates()
    sides = pairs["split"].str.replace("^test.*", "test", regex=True)
    shared = pairs[sides.groupby(pairs["speaker"]).transform("nunique") > 1]
    return {str(speaker): tuple(sorted(splits)) for speaker, splits in shared.groupby("speaker")["split"]}


def _identical_audio(clips: pd.DataFrame) -> tuple[dict[str, str], ...]:
    by_speaker = (clips["split"] == WHOLE_CORPUS) & clips["speaker"].notna()
    ids, sides = clips["id"].tolist(), clips["split"].mask(by_speaker, "speaker " + clips["speaker"]).tolist()
    groups = identical_files(clips["audio"].tolist())
    return tuple({ids[position]: sides[position] for position in group} for group in groups)
