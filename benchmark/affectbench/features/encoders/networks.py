"""The two families of speech encoder, run on packed clips with the modules that transformers loaded."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from affectbench.base.arrays import Floats32
from affectbench.base.errors import Refused
from affectbench.features.encoders.checkpoint import Checkpoint
from affectbench.features.encoders.convolutions import Convolutions
from affectbench.features.encoders.kernels import accelerate
from affectbench.features.encoders.loading import load_model
from affectbench.features.encoders.padding import prefers_few_calls
from affectbench.features.encoders.speech_encoder import preprocessor_of
from affectbench.features.encoders.transformer import Block, Packed


class Network(nn.Module, ABC):
    """A front end that takes one clip, and a transformer that takes many."""

    blocks: list[Block]

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        accelerate(model)

    @abstractmethod
    def front(self, waveform: Floats32) -> Tensor:
        """`(frames, channels)`."""

    @abstractmethod
    def covered(self, samples: int) -> int:
        """How many of the front end's frames hold a clip of this length."""

    @abstractmethod
    def states(self, hidden: Packed, covered: Sequence[int], top: int | None) -> Iterator[Packed]:
        """Each of transformers' `hidden_states` up to `top`; with no `top`, all and `last_hidden_state`."""

    def _on_device(self, values: Floats32) -> Tensor:
        # The copy must block: an Apple GPU would otherwise read the source after it has been freed.
        return torch.tensor(values, dtype=torch.float32).to(self.model.device)


class Wav2Vec(Network):
    """wav2vec 2.0, HuBERT, WavLM and data2vec."""

    def __init__(self, model: Any, preprocessor: dict[str, Any]) -> None:
        super().__init__(model)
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

    def front(self, waveform: Floats32) -> Tensor:
        waveform = np.pad(waveform, (0, max(0, self.convolutions.reach - len(waveform))))
        if self.normalises:
            waveform = (waveform - waveform.mean()) / np.sqrt(waveform.var() + 1e-7)
        return self.convolutions(self._on_device(waveform))

    def covered(self, samples: int) -> int:
        return self.convolutions.frames(samples)

    def states(self, hidden: Packed, covered: Sequence[int], top: int | None) -> Iterator[Packed]:
        return self.contextualise(self.project(hidden), top)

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
                hidden = block(hidden, lengths, distances)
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


class Whisper(Network):
    """Whisper's encoder, which always attends over 30 seconds."""

    def __init__(self, model: Any, preprocessor: dict[str, Any]) -> None:
        super().__init__(model)
        self.spectrogram = transformers.WhisperFeatureExtractor(**{**preprocessor, "dither": 0.0})
        self.blocks = [
            Block(
                layer.self_attn,
                layer.self_attn_layer_norm,
                nn.Sequential(layer.fc1, layer.activation_fn, layer.fc2),
                layer.final_layer_norm,
                norm_first=True,
            )
            for layer in model.layers
        ]

    def front(self, waveform: Floats32) -> Tensor:
        if len(waveform) > self.spectrogram.n_samples:
            raise Refused(f"Whisper takes {self.spectrogram.chunk_length} seconds at a time at most")
        device, rate = self.model.device, self.spectrogram.sampling_rate
        with torch.autocast(device.type, enabled=False):
            mels = self.spectrogram(waveform, sampling_rate=rate, device=str(device))["input_features"]
        hidden = functional.gelu(self.model.conv1(self._on_device(mels[0])[None]))
        frames: Tensor = functional.gelu(self.model.conv2(hidden))[0].T + self.model.embed_positions.weight
        return frames

    def covered(self, samples: int) -> int:
        return max(1, -(-samples // int(self.spectrogram.hop_length * self.model.conv2.stride[0])))

    def states(self, hidden: Packed, covered: Sequence[int], top: int | None) -> Iterator[Packed]:
        blocks = self.blocks[:top]
        for block in blocks:
            yield hidden.first(covered)
            # Nothing reads the last block's output for the padding.
            hidden = block(hidden, covered if block is blocks[-1] else hidden.lengths, [])
        hidden = hidden.first(covered)
        if len(blocks) == len(self.blocks):
            hidden = Packed(self.model.layer_norm(hidden.frames), covered)
        yield hidden
        if top is None:
            yield hidden


def load_network(checkpoint: Checkpoint) -> Network:
    preprocessor = preprocessor_of(checkpoint)
    if checkpoint.config["model_type"] == "whisper":
        whisper = load_model(transformers.WhisperModel, checkpoint, lambda name: name.startswith("decoder."))
        return Whisper(whisper.encoder, preprocessor)
    return Wav2Vec(load_model(transformers.AutoModel, checkpoint, is_mask_embedding), preprocessor)


def is_mask_embedding(name: str) -> bool:
    """Only training uses it, and many checkpoints have none."""
    return name.endswith("masked_spec_embed")
