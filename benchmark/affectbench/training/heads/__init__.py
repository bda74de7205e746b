"""The heads by name. None is imported until it is asked for."""

from importlib import import_module

from affectbench.errors import require_extra, unknown
from affectbench.specs import configure, parse_spec
from affectbench.training.head import Head

_HEADS = {
    "linear": "linear:Linear",
    "mlp": "mlp:Mlp",
    "tc-gru": "tc_gru:TcGru",
    "fusion": "fusion:Fusion",
    "finetune": "finetune:Finetune",
}


def load_head(text: str) -> Head:
    """The head that a spec such as `mlp,epochs=3` describes."""
    spec = parse_spec(text)
    if spec.name not in _HEADS:
        raise unknown("head", spec.name, _HEADS)
    if spec.name != "linear":
        require_extra("models", f"the {spec.name} head", "(or use --head linear, which needs no extra)")
    module, name = _HEADS[spec.name].split(":")
    head: Head = configure(getattr(import_module(f"{__name__}.{module}"), name), spec)
    return head
