"""wav2vec 2.0, HuBERT, WavLM and data2vec, run on packed clips with the modules that transformers loaded.

transformers must take their clips one at a time, since padding changes a model with group norm. A short clip
then has too few frames to be worth reading every weight for.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from affectbench.base.arrays import Floats32
from affectbench.features.encoders.checkpoint import Checkpoint
from affectbench.features.encoders.convolutions import Convolutions
from affectbench.features.encoders.kernels import accelerate
from affectbench.features.encoders.loading import is_mask_embedding, load_model
from affectbench.features.encoders.padding import prefers_few_calls
from affectbench.features.encoders.transformer import Block, Packed, packs


class Wav2Vec(nn.Module):
    """A front end that takes one clip, and a transformer that takes many."""

    def __init__(self, model: Any, preprocessor: dict[str, Any]) -> None:
        super().__init__()
        self.model = model
        accelerate(model)
        config = model.config
        self.normalises = preprocessor.get("do_normalize", True)
        self.norm_first = type(model.encoder).__name__.endswith("StableLayerNorm")
        self.blocks = [
            Block(
                layer.attention,
                layer.layer_norm,
                layer.feed_forward,
                layer.final_layer_norm,
                self.norm_first,
                config.hidden_dropout,
                getattr(layer, "adapter_layer", None),
            )
            for layer in model.encoder.layers
        ]
        self.convolutions = Convolutions(model.feature_extractor.conv_layers)

    def passes(self, waveforms: Sequence[Floats32], top: int | None) -> Iterator[Iterator[Packed]]:
        for pack in packs(map(self.front, waveforms)):
            yield self.contextualise(self.project(pack), top)

    def front(self, waveform: Floats32) -> Tensor:
        """`(frames, channels)`."""
        waveform = np.pad(waveform, (0, max(0, self.convolutions.reach - len(waveform))))
        if self.normalises:
            waveform = (waveform - waveform.mean()) / np.sqrt(waveform.var() + 1e-7)
        # The copy must block: an Apple GPU would otherwise read the source after it has been freed.
        return self.convolutions(torch.tensor(waveform, dtype=torch.float32).to(self.model.device))

    def project(self, hidden: Packed) -> Packed:
        projected = self.model.feature_projection(hidden.frames.float())
        return Packed((projected[0] if isinstance(projected, tuple) else projected).float(), hidden.lengths)

    def contextualise(self, hidden: Packed, top: int | None) -> Iterator[Packed]:
        encoder, lengths = self.model.encoder, hidden.lengths
        frames = self._with_positions(hidden)
        hidden = Packed(encoder.dropout(frames if self.norm_first else encoder.layer_norm(frames)), lengths)
        yield hidden
        distances = self._distances(lengths)
        for block in self.blocks[:top]:
            if not (encoder.training and torch.rand(()) < self.model.config.layerdrop):
                hidden = block(hidden, distances)
            yield hidden
        if top is None:
            yield Packed(encoder.layer_norm(hidden.frames), lengths) if self.norm_first else hidden

    def _with_positions(self, hidden: Packed) -> Tensor:
        embed = self.model.encoder.pos_conv_embed
        # A lone convolution takes padding for the zeros that it would have added itself.
        lone = hasattr(embed, "conv") and getattr(embed, "batch_norm", None) is None
        if lone and prefers_few_calls(hidden.frames):
            return hidden.frames + hidden.padding.unpad(embed(hidden.padding.pad(hidden.frames)))
        with nn.utils.parametrize.cached():
            return torch.cat([clip + embed(clip[None])[0] for clip in hidden.clips()])

    def _distances(self, lengths: Sequence[int]) -> list[Tensor]:
        if self.model.config.model_type != "wavlm":
            return []
        bias = self.blocks[0].attention.compute_bias(max(lengths), max(lengths))
        return [bias[:, :length, :length] for length in lengths]


def load_wav2vec(checkpoint: Checkpoint) -> Wav2Vec:
    return Wav2Vec(load_model(transformers.AutoModel, checkpoint, is_mask_embedding), checkpoint.preprocessor)
