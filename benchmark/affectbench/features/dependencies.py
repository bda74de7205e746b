"""What features or a head depend on, which someone needs to know to repeat a result."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version


@dataclass(frozen=True)
class Dependencies:
    """None of its names is a path on this machine."""

    versions: Mapping[str, str] = field(default_factory=dict)
    """Of libraries."""
    revisions: Mapping[str, str] = field(default_factory=dict)
    """Of pretrained models."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """The text of the user's own Python files."""

    @classmethod
    def on(cls, libraries: Iterable[str]) -> "Dependencies":
        """On the installed versions of these."""
        return cls({library: version(library) for library in libraries})

    def __or__(self, other: "Dependencies") -> "Dependencies":
        return Dependencies(
            {**self.versions, **other.versions},
            _merged(self.revisions, other.revisions),
            _merged(self.sources, other.sources),
        )


def _merged(first: Mapping[str, str], second: Mapping[str, str]) -> dict[str, str]:
    """Files or models from different folders can have the same name.

    >>> _merged({"a.py": "1", "b.py": "2"}, {"a.py": "1", "b.py": "3"})
    {'a.py': '1', 'b.py': '2', 'b.py (another)': '3'}
    """
    merged = dict(first)
    for name, content in second.items():
        while merged.setdefault(name, content) != content:
            name += " (another)"
    return merged
