"""The secret division of a held split into a public and a private part, and how its clips are known outside."""

from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from affectbench.access.challenges import Challenge, HeldSplit, keyed
from affectbench.access.rules import Phase
from affectbench.base.arrays import Array
from affectbench.base.errors import Refused
from affectbench.base.wording import count
from affectbench.corpora.manifest import Manifest
from affectbench.corpora.registry import ids_hide_labels
from affectbench.scoring.reference import Reference, unlabelled_reference
from affectbench.scoring.sample import has_enough_speakers
from affectbench.scoring.significance import FEWEST_SPEAKERS
from affectbench.scoring.task import Task
from affectbench.tables.clip_ids import id_keys

_NO_CLASS = "(a label that the task leaves out)"


@dataclass(frozen=True, eq=False)
class _Part(Reference):
    """Signatures are published, and a plain hash would confirm a guess at a part's clips or labels."""

    keyed_fingerprint: str = ""

    @cached_property
    def fingerprint(self) -> str:
        return self.keyed_fingerprint


def draw(secret: str, phase: Phase, whole: Reference) -> HeldSplit:
    """Divide the speakers, and apart from them the clips that have none. One secret always draws the same."""
    corpus, lone = whole.task.corpus, whole.speakers.isna().to_numpy()
    public = []
    if phase.private_share:
        if lone.any() and not phase.split_by_clip:
            raise Refused(
                f"{count(int(lone.sum()), 'clip')} in split {whole.split} of {corpus} have no speaker id, so "
                "the public and private parts could share speakers. Import the ids with --speakers, write "
                "split_by_clip = true to divide those clips one by one, or write private_share = 0 to go "
                "without a private part."
            )
        private = np.zeros(len(whole), bool)
        for these, names in ((~lone, pd.Index(whole.speakers)), (lone, whole.ids)):
            order = sorted(names[these].unique().tolist(), key=lambda n: keyed(secret, "draw", corpus, n))
            private |= these & _among(names, order[: round(phase.private_share * len(order))])
        parts = [whole.part(np.flatnonzero(inside)) for inside in (~private, private)]
        if not all(len(part) and has_enough_speakers(part) for part in parts):
            sizes = [part.known_speakers for part in parts]
            advice = "Choose a share nearer to 0.5" if sum(sizes) >= 2 * FEWEST_SPEAKERS else "Add speakers"
            raise Refused(
                f"private_share = {phase.private_share:g} leaves split {whole.split} of {corpus} with {sizes[0]} "
                f"public and {sizes[1]} private speakers, and each part needs {FEWEST_SPEAKERS} for a verdict. "
                f"{advice}, or write private_share = 0 to go without a private part."
            )
        public = whole.ids[~private].tolist()
    return HeldSplit(corpus, whole.split, phase.private_share, phase.split_by_clip, public)


def _among(texts: pd.Index | pd.Series, others: list[str] | pd.Index | pd.Series) -> Array:
    """As `isin`, which is ten times slower where `others` are many."""
    return pd.Index(others, dtype="str").unique().get_indexer(pd.Index(texts)) >= 0


def _positions(challenge: Challenge, whole: Reference, part: str) -> Array:
    """Where a part's clips are in the split. No later import can move a clip from private to public."""
    held = challenge.held[whole.task.corpus, whole.split]
    public = _among(whole.ids, held.public) if held.private_share else np.ones(len(whole), bool)
    if part == "public":
        return np.flatnonzero(public)
    # Corrected speaker ids can give a private clip a public speaker. It then counts in neither part.
    shared = public if held.split_by_clip else np.isin(whole.groups, whole.groups[public])
    return np.flatnonzero(~shared)


@lru_cache(maxsize=64)
def part_of(challenge: Challenge, whole: Reference, part: str) -> tuple[Reference, Array]:
    """The reference of the `public` or the `private` part, and where its clips are in the split."""
    inside = _positions(challenge, whole, part)
    plain = whole.part(inside)
    fingerprint = keyed(challenge.secret, "fingerprint", plain.fingerprint) if len(inside) else ""
    values = {f.name: getattr(plain, f.name) for f in fields(plain)}
    return _Part(**values, keyed_fingerprint=fingerprint), inside


def published_ids(challenge: Challenge, corpus: str, ids: pd.Index) -> pd.Index:
    """What participants call these clips of a held split. Sorting opaque ids shuffles the clips."""
    if ids_hide_labels(corpus):
        return ids
    # The letter keeps a spreadsheet from reading an id such as 12e345 as a number.
    return pd.Index([f"c{keyed(challenge.secret, 'id', corpus, clip)}" for clip in ids.tolist()], dtype="str")


@lru_cache(maxsize=32)
def published(challenge: Challenge, whole: Reference) -> tuple[Reference, Array]:
    """The split as participants know it, without labels or speakers, and each clip's place in `whole`."""
    ids = published_ids(challenge, whole.task.corpus, whole.ids)
    order = ids.argsort()
    nobody = pd.Series(index=range(len(ids)), dtype="str")
    left_out = published_ids(challenge, whole.task.corpus, whole.left_out_ids).sort_values()
    known = replace(
        whole.part(order),
        ids=ids[order],
        labels=None,
        speakers=nobody,
        left_out_ids=left_out,
        other_ids=None,
        left_out_other_ids=None,
    )
    return known, order


@lru_cache(maxsize=32)
def shares_clips(other: Manifest, hosted: Manifest, split: str) -> bool:
    """Whether a corpus holds a hosted split's clips too, as when one corpus is imported under two names."""
    held = hosted.clips[hosted.clips["split"] == split]
    same_audio = _among(other.clips["audio"].dropna(), held["audio"]).any()
    return bool(same_audio or _among(id_keys(other.clips["id"]), id_keys(held["id"])).any())


@lru_cache(maxsize=16)
def known_clips(challenge: Challenge, manifest: Manifest, splits: tuple[str, ...], task: Task) -> Manifest:
    """These splits under the ids that participants know, without labels or speakers.

    The clips that the task leaves out all get one label that is no class, so that it still leaves them out.
    """
    clips = manifest.clips[["id", "split"]]
    clips = clips[clips["split"].isin(splits)]
    if task.other_labels == "leave-out":
        left_out = [
            clip for split in splits for clip in unlabelled_reference(task, manifest, split).left_out_ids
        ]
        clips[task.targets[0]] = np.where(_among(clips["id"], left_out), _NO_CLASS, np.array(None))
    for split in (split for split in splits if (manifest.corpus, split) in challenge.held):
        inside = clips["split"] == split
        clips.loc[inside, "id"] = published_ids(challenge, manifest.corpus, pd.Index(clips["id"][inside]))
    columns = ["id", "split", "speaker", *task.targets]
    bare = clips.sort_values("id", ignore_index=True).reindex(columns=columns)
    return Manifest(manifest.corpus, bare, synthetic=manifest.synthetic)
