"""The heads by name. To add one, write a subclass of `Head` in this folder and list it here."""

from dataclasses import fields
from pkgutil import resolve_name

from affectbench.base.errors import Unknown, unknown
from affectbench.base.extras import require_extra
from affectbench.base.specs import Spec, configure, parse_spec
from affectbench.training.heads.interface import Head

HEADS = {
    "linear": "linear:Linear",
    "ridge": "ridge:Ridge",
    "mlp": "mlp.head:Mlp",
    "tc-gru": "sequence.tc_gru:TcGru",
    "fusion": "sequence.fusion:Fusion",
    "finetune": "finetune.head:Finetune",
    "none": "untrained:Untrained",
}
"""Each head's module and class. None is imported until it is asked for."""


def _head_class(name: str) -> type[Head]:
    if name not in HEADS:
        refusal = unknown("head", name, HEADS)
        raise Unknown(
            refusal.message, ["A scikit-learn estimator is named as sklearn.svm:SVC or file.py:name."]
        )
    found: type[Head] = resolve_name(f"{__package__}.{HEADS[name]}")
    if found.extra:
        require_extra(found.extra, f"the {name} head", " (--head linear needs none)")
    return found


def load_head(text: str) -> Head:
    """The head that a spec such as `mlp,epochs=3` or `sklearn.svm:SVC,C=10` describes."""
    spec = parse_spec(text)
    if names_code(spec):
        from affectbench.training.heads.estimator import Estimator

        return Estimator.of(spec)
    return configure(_head_class(spec.name), spec)


def names_code(spec: Spec) -> bool:
    """Whether a head is named by a module or a file, and not by a built-in name."""
    return ":" in spec.name


def head_settings(spec: Spec) -> set[str]:
    """The names of the settings that a head takes."""
    if names_code(spec):
        from affectbench.training.heads.estimator_source import EstimatorSource

        return {*spec.settings, *EstimatorSource.of(spec).make().get_params()}
    return {field.name for field in fields(_head_class(spec.name))}


def confirm_head(text: str, head: Head) -> None:
    """On a worker: refuse unless it can train this head, whose spec is `text`. A user's file need not be there."""
    if not names_code(spec := parse_spec(text)):
        _head_class(spec.name)
    head.confirm()
