"""How much a client may ask of a server."""

from affectbench.base.errors import Refused
from affectbench.tables.limits import MIB

MAX_UPLOAD_BYTES = 512 * MIB
"""Twenty seeds of A-VB Culture with every digit of their floats take about 300 MiB."""
MAX_FILES = 50
MAX_FIELD_BYTES = 32 * 1024
UPLOADS_AT_ONCE = 25
"""For each team."""
SCORED_AT_ONCE = 2
"""Other uploads wait on disk. More threads would only take the interpreter from the boards."""
IDLE_SECONDS = 60
"""How long an upload may stall."""
TEAM_WRITES_PER_MINUTE = 240
READS_PER_MINUTE = 3000
"""For each address, like `BAD_TOKENS_PER_MINUTE`."""
BAD_TOKENS_PER_MINUTE = 30


class TooLarge(Refused):
    """An upload is past a limit."""

    @classmethod
    def upload(cls) -> "TooLarge":
        return cls(f"an entry may have {MAX_FILES} files and {MAX_UPLOAD_BYTES // MIB} MiB in all")
