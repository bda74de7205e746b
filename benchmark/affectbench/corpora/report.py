"""What an import found: the size of each split, and anything that could make a score misleading."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pandas as pd
from pydantic import field_serializer

from affectbench.base.display import displayed
from affectbench.base.json_values import Opaque
from affectbench.corpora.audio_files import identical_clips
from affectbench.corpora.manifest import CORE_COLUMNS, OPTIONAL_COLUMNS, WHOLE_CORPUS, Manifest

_MOST_CLASSES_SHOWN = 40


@displayed("corpus", "labels")
@dataclass(frozen=True, eq=False)
class ImportReport:
    """What an import found: the corpus's splits and labels, and anything that could spoil a result."""

    corpus: str
    open: bool
    synthetic: bool
    splits: Opaque[pd.DataFrame]
    """For each split, how many `clips`, known `speakers`, clips that are `labelled` and clips with `audio`."""
    labels: tuple[str, ...]
    classes: Opaque[dict[str, pd.DataFrame]]
    """For each label that has classes, the clips of each class (rows) in each split (columns)."""
    missing_audio: tuple[str, ...]
    identical_audio: tuple[dict[str, str], ...]
    """Clips whose files have the same bytes, each with its split or, without splits, its fold or speaker."""
    shared_speakers: dict[str, tuple[str, ...]]
    """Speakers on two sides of the partition, with their splits."""
    unknown_speakers: int
    """How many clips have no speaker id."""
    speakers_across_folds: tuple[str, ...]
    """Speakers who are in more than one of the corpus's own folds."""
    columns: dict[str, list[str]] = field(default_factory=dict)
    """For a user's own corpus, the columns that were given each role."""
    next_step: tuple[str, ...] = ()

    @field_serializer("splits")
    def _by_split(self, splits: pd.DataFrame) -> Any:
        return splits.to_dict("index")

    @field_serializer("classes")
    def _by_label(self, classes: dict[str, pd.DataFrame]) -> Any:
        return {label: counts.to_dict() for label, counts in classes.items()}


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
        identical_audio=_identical_audio(
            clips.filter([*CORE_COLUMNS, *OPTIONAL_COLUMNS]).dropna(subset="audio")
        ),
        shared_speakers=shared_speakers(clips),
        unknown_speakers=int(clips["speaker"].isna().sum()),
        speakers_across_folds=_across_folds(clips),
    )


def shared_speakers(clips: pd.DataFrame) -> dict[str, tuple[str, ...]]:
    """Test splits count as one side, since no model learns from any of them."""
    pairs = clips[["speaker", "split"]].dropna().drop_duplicates()
    sides = pairs["split"].str.replace("^test.*", "test", regex=True)
    shared = pairs[sides.groupby(pairs["speaker"]).transform("nunique") > 1]
    return {str(speaker): tuple(sorted(splits)) for speaker, splits in shared.groupby("speaker")["split"]}


def _across_folds(clips: pd.DataFrame) -> tuple[str, ...]:
    if "fold" not in clips:
        return ()
    folds = clips.groupby("speaker")["fold"].nunique()
    return tuple(folds.index[folds > 1].tolist())


def _identical_audio(clips: pd.DataFrame) -> tuple[dict[str, str], ...]:
    groups = identical_clips(clips)
    clips = clips.iloc[[position for group in groups for position in group]]
    held_out = "speaker " + clips["speaker"]
    if "fold" in clips:
        held_out = "fold " + clips["fold"].astype("str")
    cross_validated = (clips["split"] == WHOLE_CORPUS) & held_out.notna()
    sides = zip(clips["id"].tolist(), clips["split"].mask(cross_validated, held_out).tolist(), strict=True)
    return tuple(dict(islice(sides, len(group))) for group in groups)
