"""`entry.toml`, which describes an entry's folder and lists the CSV file of each run."""

from pydantic import Field

from affectbench.base.condition_keys import CLEAN
from affectbench.base.declarations import Declaration
from affectbench.store.origin import Origin

ENTRY_FILE = "entry.toml"
TASK_FILE_ENDING = ".task.toml"
"""A user's own task or suite travels beside the entry folders, under its name and this ending."""


class RunFile(Declaration):
    seed: int = Field(ge=0, lt=2**31)
    condition: str = CLEAN
    file: str = Field(pattern=r"^([\w-]+/)?[^/\\]+$")


class EntryFile(Declaration):
    task: str
    split: str | None = None
    name: str
    owner: str = ""
    origin: Origin = Field(default_factory=Origin)
    runs: tuple[RunFile, ...] = Field(min_length=1)
