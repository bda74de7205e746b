"""The heads by name. None is imported until it is asked for."""

from pkgutil import resolve_name

from affectbench.base.errors import unknown
from affectbench.base.extras import require_extra
from affectbench.base.specs import configure, parse_spec
from affectbench.training.head import Head

_HEADS = {
    "linear": "linear:Linear",
    "mlp": "mlp.settings:Mlp",
    "tc-gru": "sequence.tc_gru:TcGru",
    "fusion": "sequence.fusion:Fusion",
    "finetune": "finetune.head:Finetune",
}


def head_class(name: str) -> type[Head]:
    if name not in _HEADS:
        raise unknown("head", name, _HEADS)
    if name != "linear":
        require_extra("models", f"the {name} head", " (--head linear needs none)")
    found: type[Head] = resolve_name(f"{__name__}.{_HEADS[name]}")
    return found


def load_head(text: str) -> Head:
    """The head that a spec such as `mlp,epochs=3` describes."""
    spec = parse_spec(text)
    return configure(head_class(spec.name), spec)
