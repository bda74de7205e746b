"""A plugin's features, which are extracted like any others once its version has been measured."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from affectbench.features.cache.digests import digest_of
from affectbench.features.extraction.extracted_features import ExtractedFeatures
from affectbench.features.extraction.lookup import Lookup
from affectbench.features.plugins.samples import write_shard_if_alike
from affectbench.features.plugins.versions import UNMEASURED, current_version
from affectbench.parallel.workers import Workers

if TYPE_CHECKING:
    from affectbench.features.distortion.conditions import Condition


class PluginFeatures(ExtractedFeatures):
    is_measured = True

    def _extractor_for_heads(self) -> None:
        """No head trains a plugin's model, and its instance may not pickle."""

    def _lookup(
        self, clips: pd.DataFrame, cache: Path, workers: Workers, condition: "Condition | None"
    ) -> Lookup:
        lookup = super()._lookup(clips, cache, workers, condition)
        version = current_version(self.factory, lookup.recordings.opened(), cache, workers)
        key = lookup.key if version.name == UNMEASURED else digest_of(lookup.key, version.name)
        writers = replace(lookup.writers, write=partial(write_shard_if_alike, version.samples))
        return replace(lookup, key=key, writers=writers)
