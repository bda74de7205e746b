"""The `tc-gru` head."""

from dataclasses import dataclass

from affectbench.training.heads.sequence.head import SequenceHead


@dataclass(frozen=True)
class TcGru(SequenceHead):
    """A convolution over time, GRU layers, an embedding and the output layer, on frames."""

    def groups(self, streams: int) -> list[slice]:
        return [slice(0, streams)]
