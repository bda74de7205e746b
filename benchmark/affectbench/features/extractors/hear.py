"""Any PyTorch module with the HEAR 2021 API, as an extractor."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from affectbench.base.arrays import Array, Floats32
from affectbench.base.errors import Refused
from affectbench.features.extractor import Extractor
from affectbench.features.plugins.modules import read_plugin
from affectbench.features.plugins.source import PluginSource
from affectbench.parallel.devices import torch_device


@dataclass
class Hear(Extractor):
    module: str
    """`package.module` or `file.py`."""
    weights: str = ""
    """What to pass to `load_model`."""
    embedding: Literal["scene", "timestamp"] = "scene"
    """One vector for a clip, or frames."""

    def __post_init__(self) -> None:
        self.source: PluginSource = read_plugin(self.module)

    def prepare(self) -> str:
        """Only the loaded model knows its rate. Its weights, wherever they came from, identify it."""
        import torch

        model, digest = self._new_model(), hashlib.sha256()
        self.sample_rate = int(model.sample_rate)
        for tensor in model.state_dict().values() if isinstance(model, torch.nn.Module) else ():
            if isinstance(tensor, torch.Tensor):
                digest.update(tensor.cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data)
        return f"1/{digest.hexdigest()}"

    def load(self) -> None:
        self._loaded  # noqa: B018

    def extract(self, waveform: Floats32) -> Array:
        """One clip at a time, because a HEAR batch pads its clips to one length."""
        import torch

        embed, model, device = self._loaded
        with torch.no_grad():
            result = embed(torch.from_numpy(waveform)[None].to(device), model)
        embeddings = result if self.embedding == "scene" else result[0]
        return torch.as_tensor(embeddings)[0].float().cpu().numpy()

    @cached_property
    def _loaded(self) -> tuple[Any, Any, str]:
        import torch

        model, device = self._new_model(), "cpu"
        if isinstance(model, torch.nn.Module):
            device = torch_device(self.device)
            model = model.to(device).eval()
        return self._function(f"get_{self.embedding}_embeddings"), model, device

    def _new_model(self) -> Any:
        load_model = self._function("load_model")
        return load_model(self.weights) if self.weights else load_model()

    def _function(self, name: str) -> Any:
        if function := getattr(self.source.run(), name, None):
            return function
        raise Refused(f"{self.module} is not a HEAR module: it has no {name}")
