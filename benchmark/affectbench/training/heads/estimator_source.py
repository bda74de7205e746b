"""Finding the scikit-learn estimator that a spec such as `sklearn.svm:SVC,C=10` or `file.py:name` names."""

import ast
import inspect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from sklearn.base import clone

from affectbench.base.errors import Refused, unknown
from affectbench.base.specs import Spec
from affectbench.features.dependencies import Dependencies
from affectbench.features.failures import blamed
from affectbench.features.plugins.modules import read_plugin
from affectbench.features.plugins.source import (
    PluginSource,
    found_elsewhere,
    is_installed,
    library_versions,
    watching_sys_path,
)

_WORDS = {"true": True, "false": False, "none": None}


@dataclass(frozen=True, eq=False)
class EstimatorSource:
    """A way to make one estimator in any process."""

    spec: Spec
    plugin: PluginSource | None
    """The user's own code, or None for an estimator of an installed library."""

    @classmethod
    def of(cls, spec: Spec) -> "EstimatorSource":
        where = spec.name.rpartition(":")[0]
        return cls(spec, None if _is_library(where) else read_plugin(where))

    @property
    def files(self) -> set[str]:
        """Those in which a failure is the user's."""
        return self.plugin.files() if self.plugin else set()

    def dependencies(self) -> Dependencies:
        if self.plugin:
            return self.plugin.dependencies()
        package = self.spec.name.partition(":")[0].partition(".")[0]
        return Dependencies(dict(library_versions(frozenset({package}))))

    def module(self) -> ModuleType:
        if self.plugin is None:
            return import_module(self.spec.name.rpartition(":")[0])
        with watching_sys_path():
            return self.plugin.run()

    def make(self) -> Any:
        """An unfitted estimator with the spec's settings, which the caller may change."""
        name, settings = self.spec.name.rpartition(":")[2], _settings(self.spec)
        with blamed(f"the head {self.spec.name} could not be loaded", self.files):
            module = self.module()
            if not hasattr(module, name):
                usable = [key for key, member in vars(module).items() if _is_estimator(member)]
                raise unknown("estimator", name, usable)
            found = getattr(module, name)
            if (inspect.isfunction(found) and self.plugin) or (
                inspect.isclass(found) and _is_estimator(found)
            ):
                found, settings = self._called(found, settings)
            if not _is_estimator(found):
                raise Refused(
                    f"{self.spec.name} is not a scikit-learn estimator. A head needs the methods fit and "
                    "predict, and a class of your own must extend sklearn.base.BaseEstimator."
                )
            estimator = clone(found)
            if stray := settings.keys() - estimator.get_params().keys():
                raise unknown(f"{self.spec.name} setting", min(stray), estimator.get_params())
            estimator.set_params(**settings)
            return estimator

    def _called(self, maker: Any, settings: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """What a class or a function makes of the settings that it takes, and the settings that are left."""
        parameters = inspect.signature(maker).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        taken = {key: value for key, value in settings.items() if takes_any or key in parameters}
        return maker(**taken), {key: value for key, value in settings.items() if key not in taken}


def estimators_in(value: Any) -> Iterator[Any]:
    """An estimator and all those within it, such as a pipeline's steps and the candidates of a search."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from estimators_in(item)
    elif hasattr(value, "get_params") and not inspect.isclass(value):
        yield value
        yield from estimators_in(value.get_params(deep=False))


def _is_estimator(member: object) -> bool:
    """The class is asked, since some estimators hide `predict` until they are fitted."""
    kind = member if inspect.isclass(member) else type(member)
    return all(hasattr(kind, method) for method in ("fit", "predict", "get_params"))


def _is_library(where: str) -> bool:
    package = where.partition(".")[0]
    if where.endswith(".py") or not package.isidentifier():
        return False
    found = found_elsewhere(package)
    return bool(found and found.origin and is_installed(Path(found.origin)))


def _settings(spec: Spec) -> dict[str, Any]:
    if any(key.endswith("random_state") for key in spec.settings):
        raise Refused(f"{spec.name}: random_state is set to each run's seed. Leave it out, and use --seeds.")
    return {key: _value(text) for key, text in spec.settings.items()}


def _value(text: str) -> Any:
    """Estimators declare no types, so a setting is read as Python would read it, or else it is text.

    >>> [_value(text) for text in ("10", "1e-3", "rbf", "None", "true", "128/64", "{0: 2}", "a/b.txt")]
    [10, 0.001, 'rbf', None, True, (128, 64), {0: 2}, 'a/b.txt']
    """
    if text.casefold() in _WORDS:
        return _WORDS[text.casefold()]
    for reading in (text, text.replace("/", ",")):
        with suppress(ValueError, SyntaxError, TypeError):
            return ast.literal_eval(reading)
    return text
