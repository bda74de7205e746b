"""Which extractors can be named, read from package metadata alone. No plugin is imported."""

import pkgutil
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from affectbench.base.errors import Refused, unknown
from affectbench.base.progress import log
from affectbench.features.built_in import BUILT_IN

ENTRY_POINTS = "affectbench.extractors"


@dataclass(frozen=True)
class Offer:
    name: str
    source: str
    """`built in`, or a package and its version."""
    target: str
    """`module:Class`."""
    extra: str
    licence: str
    description: str


def offers() -> list[Offer]:
    """The built-in extractors, then the installed ones."""
    found = []
    for name, entry in BUILT_IN.items():
        cls = pkgutil.resolve_name(entry.target)
        # Each of these takes its licence from a model or file that its user names.
        given = name in ("hf", "classifier", "hear", "precomputed")
        licence = "" if given else cls(**entry.preset).licence
        found.append(Offer(name, "built in", entry.target, entry.extra, licence, entry.description))
    for offer in installed():
        if offer.name in BUILT_IN:
            log.warning(
                "%s is a built-in name. To use the one from %s, write %s.",
                offer.name,
                offer.source,
                offer.target,
            )
        found.append(offer)
    return found


def installed() -> list[Offer]:
    found = {}
    for package in distributions():
        try:
            points = package.entry_points.select(group=ENTRY_POINTS)
        except (TypeError, ValueError):
            log.warning("The entry points of the package %s cannot be read.", package.name)
            continue
        for point in points:
            facts, target = package.metadata.json, "".join(point.value.partition("[")[0].split())
            licence = str(facts.get("license_expression") or facts.get("license") or "").partition("\n")[0]
            source = f"{package.name} {package.version}"
            found[point.name, target] = Offer(
                point.name, source, target, "", licence, str(facts.get("summary", ""))
            )
    return [found[key] for key in sorted(found)]


def target_of(name: str) -> str:
    """The `module:Class` that a package has registered under `name`."""
    plugins = installed()
    targets = [plugin.target for plugin in plugins if plugin.name == name]
    if not targets:
        if Path(name).suffix and Path(name).exists():
            raise Refused(
                f"{name} is not an extractor. To read features from it, write precomputed,path={name}"
            )
        raise unknown("extractor", name, [*BUILT_IN, *(plugin.name for plugin in plugins)])
    if len(targets) > 1:
        raise Refused(f'several packages offer an extractor "{name}". Write one of: {", ".join(targets)}')
    if ":" not in targets[0]:
        raise Refused(f'the entry point {name} must be "module:Class", not "{targets[0]}"')
    return targets[0]
