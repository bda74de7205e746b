"""A plugin that pools every layer of Whisper small in three ways, from one pass.

Its layer 0 is the mean over time, layer 1 the standard deviation and layer 2 the maximum.
"""

from dataclasses import dataclass

import torch

from affectbench import LayeredExtractor
from affectbench.features.encoders.checkpoint import find_checkpoint
from affectbench.features.encoders.inference import Inference, arithmetic


@dataclass
class Pooled(LayeredExtractor):
    layer: int | None = None
    licence = "Apache-2.0"

    def depth(self):
        return 3

    def load(self):
        self.whisper = Inference(find_checkpoint("openai/whisper-small"), "bf16", "cpu", False, False)

    def extract(self, waveform):
        return self.pool_layers([waveform])[0][self.layer or 0]

    def pool_layers(self, waveforms):
        pooled = []
        with torch.inference_mode(), arithmetic("bf16", self.whisper.device):
            for states in self.whisper.network.passes(waveforms, 12):
                for layers in zip(*(state.clips() for state in states), strict=True):
                    frames = torch.cat(layers, dim=1).float()
                    mean = frames.mean(0)
                    pooled.append(
                        torch.stack([mean, frames.std(0, correction=0), frames.amax(0), mean]).numpy()
                    )
        return pooled
