"""Making the cross-validation inside a scikit-learn estimator hold out whole speakers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import sklearn
from sklearn.model_selection import BaseCrossValidator, GroupKFold, StratifiedGroupKFold
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from affectbench.base.arrays import Array, Ints
from affectbench.base.errors import Refused
from affectbench.training.heads.estimator_source import estimators_in

_USUAL_FOLDS = 5


class SpeakerSplits(BaseCrossValidator):  # type: ignore[misc]
    """Takes the place of an estimator's `cv`. It knows the speakers itself, since few estimators pass groups on."""

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(self, cv: Any, speakers: Ints, stratified: bool) -> None:
        self.cv, self.speakers, self.stratified = cv, speakers, stratified

    def split(self, X: Any, y: Any = None, groups: Ints | None = None) -> Iterator[tuple[Ints, Ints]]:
        if groups is None:
            groups = self.speakers
        if len(groups) != np.shape(X)[0]:
            raise Refused(
                "a cross-validation in the estimator is given some clips without their speakers, "
                "so it cannot split by speaker. Move it to the outside of the estimator."
            )
        yield from self._splitter(groups).split(X, y, groups)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Ints | None = None) -> int:
        groups = self.speakers if groups is None else groups
        return int(self._splitter(groups).get_n_splits(X, y, groups))

    def _splitter(self, groups: Ints) -> Any:
        """A splitter that takes groups stays. scikit-learn's others ignore them, and only their number is kept."""
        if takes_groups(self.cv):
            return self.cv
        asked = self.cv if isinstance(self.cv, int) else getattr(self.cv, "n_splits", _USUAL_FOLDS)
        folds = max(2, min(asked, len(np.unique(groups))))
        return StratifiedGroupKFold(folds) if self.stratified else GroupKFold(folds)


def takes_groups(cv: Any) -> bool:
    return bool(get_routing_for_object(cv).consumes("split", ["groups"]))


def fit_by_speaker(estimator: Any, features: Array, labels: Array, speakers: Ints, stratified: bool) -> None:
    """Fit the estimator, with every search or other cross-validation in it split by speaker."""
    searches = [each for each in estimators_in(estimator) if _cross_validates(each)]
    for search in searches:
        if not isinstance(search.cv, SpeakerSplits):  # One object may stand in two places.
            search.set_params(cv=SpeakerSplits(search.cv, speakers, stratified))
    if any(_cross_validates(inner) for search in searches for inner in list(estimators_in(search))[1:]):
        # The inner one sees only some of the clips, so scikit-learn must bring it their speakers.
        with sklearn.config_context(enable_metadata_routing=True):
            estimator.fit(features, labels, groups=speakers)
    elif has_fit_parameter(estimator, "groups"):
        estimator.fit(features, labels, groups=speakers)
    else:
        estimator.fit(features, labels)


def _cross_validates(estimator: Any) -> bool:
    cv = estimator.get_params(deep=False).get("cv", "absent")
    return cv is None or isinstance(cv, int) or hasattr(cv, "get_n_splits")
