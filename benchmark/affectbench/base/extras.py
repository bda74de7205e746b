"""The optional dependencies, and the refusal of work that needs one that is missing."""

import sys
from importlib.util import find_spec

from affectbench.base.errors import Refused
from affectbench.base.shell import command_line

_EXTRAS = {
    "models": "transformers",
    "opensmile": "opensmile",
    "audformat": "audformat",
    "cluster": "distributed",
    "postgres": "psycopg",
}
LIBRARIES = {"models": ("torch", "transformers"), "opensmile": ("opensmile",)}
"""Those of each extra whose versions can change a result."""


def require_extra(extra: str, user: str, advice: str = "") -> None:
    """Refuse, without importing anything, unless the optional dependencies `extra` are installed."""
    if find_spec(_EXTRAS[extra]) is None:
        command = command_line([sys.executable, "-m", "pip", "install", f"affectbench[{extra}]"])
        raise Refused(f'{user} needs the "{extra}" extra{advice}. Install it with: {command}')
