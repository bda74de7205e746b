"""Listing, starting and checking extractors."""

from pathlib import Path

import pandas as pd

from affectbench.base.errors import Refused
from affectbench.features.extraction.extracted_features import ExtractedFeatures
from affectbench.features.plugins.checks import try_extractor
from affectbench.features.plugins.discovery import offers
from affectbench.features.plugins.scaffold import write_plugin
from affectbench.features.registry import load_features
from affectbench.parallel.workers import Workers


def list_plugins() -> pd.DataFrame:
    """Return a row for each built-in or installed extractor.

    The columns are `name`, `source`, `target`, `extra`, `licence` and `description`.
    """
    return pd.DataFrame(offers())


def new_plugin(name: str, parent: Path | str = ".") -> Path:
    """Write an installable plugin into the new folder `parent/name`, and return that."""
    return write_plugin(name, Path(parent))


def check_plugin(features: str, *, device: str = "auto") -> pd.DataFrame:
    """Try each extractor of a spec on synthetic clips.

    The result has a row for each check, with the columns `features`, `check`, `passed` and `detail`.
    """
    parts, device = load_features(features), Workers(device).device
    findings = []
    for part in parts:
        if not isinstance(part, ExtractedFeatures):
            raise Refused("precomputed features have no extractor to check")
        findings += try_extractor(part.factory, device)
    return pd.DataFrame(findings)
