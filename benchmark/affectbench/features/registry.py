"""From a spec to its features: built in, precomputed, or a plugin that is installed or named by file or module."""

from dataclasses import replace

from affectbench.base.errors import Refused
from affectbench.base.specs import Spec, parse_joined
from affectbench.features.built_in import BUILT_IN, HEAR, PRECOMPUTED
from affectbench.features.extraction.extracted_features import ExtractedFeatures
from affectbench.features.extraction.factory import ExtractorFactory, built_in_extractor
from affectbench.features.interface import Features
from affectbench.features.plugins.discovery import target_of
from affectbench.features.plugins.factories import ClassFactory, SourceFactory
from affectbench.features.plugins.modules import read_plugin, reading_plugins_once
from affectbench.features.plugins.plugin_features import PluginFeatures
from affectbench.features.precomputed.precomputed_features import PrecomputedFeatures


def load_features(text: str) -> tuple[Features, ...]:
    """The parts of `a+b`. No model is imported or fetched."""
    if not isinstance(text, str):
        raise Refused(
            'features are named in text, such as "egemaps" or "file.py:Class", so that any worker can load them'
        )
    with reading_plugins_once():
        return tuple(_load(_with_short_name(spec)) for spec in parse_joined(text))


def _with_short_name(spec: Spec) -> Spec:
    """A built-in extractor may also be named by its `module:Class`."""
    for name, entry in BUILT_IN.items():
        if entry.target == spec.name:
            return replace(spec, name=name)
    return spec


def _load(spec: Spec) -> Features:
    if spec.name == PRECOMPUTED:
        return PrecomputedFeatures(spec)
    if spec.name == HEAR:
        hear = built_in_extractor(spec)
        return PluginFeatures(SourceFactory(spec, hear, read_plugin(spec.settings["module"])))
    if spec.name in BUILT_IN:
        return ExtractedFeatures(ExtractorFactory(spec, built_in_extractor(spec)))
    if spec.name.endswith(".py"):
        raise Refused(f"name the extractor's class too: {spec.name}:Class")
    target = spec.name if ":" in spec.name else target_of(spec.name)
    where, _, class_name = target.rpartition(":")
    return PluginFeatures(ClassFactory(spec, read_plugin(where), class_name))
