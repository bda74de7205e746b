"""A pretrained speech encoder of which some parts learn. It gives one vector for each clip."""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Self, cast

import numpy as np
import torch
from torch import Tensor, nn

from affectbench.base.arrays import Floats32, Ints
from affectbench.features.audio.waveforms import windows
from affectbench.features.encoders.inference import arithmetic
from affectbench.features.encoders.speech_encoder import SpeechEncoder
from affectbench.features.encoders.transformer import Packed, last, packs
from affectbench.features.encoders.wav2vec import load_wav2vec
from affectbench.features.streams import Stream
from affectbench.training.heads.finetune.settings import FinetuneSettings

_WINDOW_SECONDS = 12
"""Training keeps every attention weight, so its memory grows with the square of a clip's length."""

Fronts = Callable[[int], Sequence[Callable[[], Tensor]]]
"""For a clip's position, a way to get the front end's frames of each of its windows."""


class TunedEncoder(nn.Module):
    """Starts from the pretrained weights. What a checkpoint may lack is drawn from torch's generator."""

    def __init__(self, source: SpeechEncoder, head: FinetuneSettings) -> None:
        super().__init__()
        self.source, self.head = source, head
        self.top = cast(int | None, source.layer)
        self.network = load_wav2vec(source.checkpoint.found_again())
        model = self.network.model
        self.width: int = model.config.hidden_size
        self.masks = head.masking and head.trains_context and hasattr(model, "masked_spec_embed")
        if self.masks and model.masked_spec_embed is None:
            model.masked_spec_embed = nn.Parameter(torch.rand(self.width))

        model.requires_grad_(head.trains_context)
        model.feature_extractor.requires_grad_(head.trains_front)
        if getattr(model, "masked_spec_embed", None) is not None:
            model.masked_spec_embed.requires_grad_(self.masks)
        if self.top is not None:
            model.encoder.layers[self.top :].requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        """A frozen transformer has no dropout, and no batch norm keeps statistics of the training clips."""
        super().train(mode)
        self.network.train(mode and self.head.trains_context)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm1d):
                module.eval()
        return self

    def reader(self, stream: Stream, *, repeated: bool, scratch: Path | None) -> Callable[[Ints], Tensor]:
        """What pools the clips at given positions. A frozen front end runs once for `repeated` clips."""
        stored = repeated and not self.head.trains_front
        fronts = self._stored(stream, scratch) if stored else partial(self._live, stream)
        return partial(self._pool, fronts)

    def _live(self, stream: Stream, position: int) -> Sequence[Callable[[], Tensor]]:
        (waveform,) = stream.read(np.array([position]))
        pieces = windows(waveform, 1, _WINDOW_SECONDS * self.source.sample_rate)
        return [partial(self.network.front, piece) for piece in pieces]

    def _stored(self, stream: Stream, scratch: Path | None) -> Fronts:
        """The frames go to a file without a name, so memory stays flat and nothing is left behind."""
        device = self.network.model.device
        spans: list[list[slice]] = [[] for _ in range(len(stream))]
        end = 0
        with tempfile.TemporaryFile(dir=scratch) as file, arithmetic(self.source.precision, device):
            for position, clip in enumerate(spans):
                for front in self._live(stream, position):
                    frames = front().float().cpu().numpy()
                    file.write(frames.tobytes())
                    clip.append(slice(end, end + len(frames)))
                    end += len(frames)
            file.flush()
            stored: Floats32 = np.memmap(file, np.float32, "r").reshape(end, -1)
        return lambda position: [
            partial(torch.tensor, stored[span], device=device) for span in spans[position]
        ]

    def _pool(self, fronts: Fronts, positions: Ints) -> Tensor:
        """Training sees one random window of a long clip; a prediction is the mean over all its windows."""
        clips = [fronts(position) for position in positions]
        with arithmetic(self.source.precision, self.network.model.device):
            if self.training:
                return self._context(Packed.of([clip[np.random.randint(len(clip))]() for clip in clips]))
            means = torch.cat([self._context(pack) for pack in packs(w() for clip in clips for w in clip)])
        return torch.stack([clip.mean(0) for clip in means.split([len(clip) for clip in clips])])

    def _context(self, fronts: Packed) -> Tensor:
        hidden = self.network.project(fronts)
        if self.masks and self.training:
            hidden = Packed.of([self._masked(clip) for clip in hidden.clips()])
        return last(self.network.contextualise(hidden, self.top)).means()

    def _masked(self, frames: Tensor) -> Tensor:
        model = self.network.model
        # transformers refuses a mask that is longer than the clip, and one as long would leave nothing.
        if len(frames) <= model.config.mask_time_length:
            return frames
        # transformers has no public way to mask but its whole forward pass, so pyproject.toml bounds its version.
        masked: Tensor = model._mask_hidden_states(frames[None].clone())[0]
        return masked
