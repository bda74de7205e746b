"""audEERING's model, whose head no class in transformers matches."""

from typing import Any

from torch import nn
from transformers import Wav2Vec2Model, Wav2Vec2PreTrainedModel

from affectbench.features.encoders.checkpoint import Checkpoint
from affectbench.features.encoders.loading import is_mask_embedding, load_model
from affectbench.features.encoders.wav2vec import Wav2Vec


class _WithHead(Wav2Vec2PreTrainedModel):
    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.wav2vec2 = Wav2Vec2Model(config)
        width = config.hidden_size
        self.classifier = nn.ModuleDict({"dense": nn.Linear(width, width), "out_proj": nn.Linear(width, 3)})
        self.post_init()  # type: ignore[no-untyped-call]


def load_with_head(checkpoint: Checkpoint) -> tuple[Wav2Vec, nn.Module]:
    """The encoder, and what turns the time mean of its output into arousal, dominance and valence."""
    model = load_model(_WithHead, checkpoint, is_mask_embedding)
    head = nn.Sequential(model.classifier["dense"], nn.Tanh(), model.classifier["out_proj"])
    return Wav2Vec(model.wav2vec2, checkpoint.preprocessor), head
