"""The heads by name. To add one, write a subclass of `Head` in this folder and list it here."""

from pkgutil import resolve_name

from affectbench.base.errors import unknown
from affectbench.base.extras import require_extra
from affectbench.base.specs import configure, parse_spec
from affectbench.training.heads.interface import Head

HEADS = {
    "linear": "linear:Linear",
    "ridge": "ridge:Ridge",
    "mlp": "mlp.head:Mlp",
    "tc-gru": "sequence.tc_gru:TcGru",
    "fusion": "sequence.fusion:Fusion",
    "finetune": "finetune.head:Finetune",
}
"""Each head's module and class. None is imported until it is asked for."""


def head_class(name: str) -> type[Head]:
    if name not in HEADS:
        raise unknown("head", name, HEADS)
    found: type[Head] = resolve_name(f"{__package__}.{HEADS[name]}")
    if found.extra:
        require_extra(found.extra, f"the {name} head", " (--head linear needs none)")
    return found


def load_head(text: str) -> Head:
    """The head that a spec such as `mlp,epochs=3` describes."""
    spec = parse_spec(text)
    return configure(head_class(spec.name), spec)
