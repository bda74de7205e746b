"""An entry as a board ranks it and a comparison tests it, on one task or on all the tasks of a suite."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from affectbench.access.scope import Scope
from affectbench.scoring.sample import Sample
from affectbench.scoring.significance import Evidence
from affectbench.store.standings import Standing


@dataclass(frozen=True, eq=False)
class BoardEntry:
    """An entry's standing on each task."""

    standings: Sequence[Standing]
    scope: Scope
    sample: Sample

    @cached_property
    def seeds(self) -> tuple[int, ...]:
        """The seeds that its tasks share, or none where they differ. A task's only run serves every seed."""
        several = {standing.seeds for standing in self.standings if len(standing.seeds) > 1}
        if len(several) > 1:
            return ()
        return several.pop() if several else self.standings[0].seeds

    @cached_property
    def evidence(self) -> Evidence:
        measured = [standing.measurement for standing in self.standings]
        return Evidence.of(measured, self.sample.places, bool(self.seeds))

    @cached_property
    def score(self) -> float:
        return self.scope.shown(self.evidence.score)

    @property
    def tested(self) -> Evidence:
        """The evidence, moved onto the score that is shown, so that no verdict tells of digits that are not."""
        if not (shift := self.score - self.evidence.score):
            return self.evidence
        first, *others = self.evidence.parts
        return replace(self.evidence, parts=[first + shift, *others])

    @property
    def run_scores(self) -> list[float]:
        """The exact mean over the tasks for each of `seeds`."""
        return self.evidence.parts[0].tolist() if self.seeds else []
