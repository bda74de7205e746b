"""The `fusion` head."""

from dataclasses import dataclass

from pydantic import PositiveInt

from affectbench.base.errors import Refused
from affectbench.scoring.task import Task
from affectbench.training.heads.sequence.head import SequenceHead


@dataclass(frozen=True)
class Fusion(SequenceHead):
    """A TC-GRU on the first streams joined and one on each other stream, with their embeddings merged."""

    joined: PositiveInt | None = None
    """How many streams the first TC-GRU reads. By default, all but the last two, and at least one."""

    def groups(self, streams: int) -> list[slice]:
        joined = self.joined or max(1, streams - 2)
        return [slice(0, joined), *(slice(stream, stream + 1) for stream in range(joined, streams))]

    def check(self, task: Task, streams: int) -> None:
        super().check(task, streams)
        if len(self.groups(streams)) < 2:
            raise Refused(
                f"fusion needs at least {(self.joined or 1) + 1} extractors and has {streams}. "
                "Give sound first, then words (--features w2v2-base+words), or use --head tc-gru."
            )
