"""How an entry was made."""

from pydantic import Field, JsonValue

from affectbench.declarations import Declaration


class Origin(Declaration):
    description: str = Field(default="", max_length=5000)
    command: str = ""
    """The command that repeats it."""
    features: str = ""
    head: str = ""
    identity: str = ""
    """A hash of everything that shaped a built-in run, by which a repeat is recognised."""
    licence: str = ""
    trained_on: tuple[str, ...] = ()
    """Corpora that the entry's pretrained models saw."""
    selected_on_scored_split: bool = False
    notes: dict[str, JsonValue] = Field(default_factory=dict)
