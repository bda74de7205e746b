"""Encoders and classifiers that transformers' own modules run, with only our matrix kernels swapped in.

They take one clip at a time, so no clip's features depend on its batch.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
import transformers
from torch import Tensor

from affectbench.base.arrays import Floats32
from affectbench.base.errors import Refused
from affectbench.features.encoders.architectures import is_whisper, layer_count
from affectbench.features.encoders.checkpoint import Checkpoint
from affectbench.features.encoders.kernels import accelerate
from affectbench.features.encoders.loading import first_line, is_mask_embedding, load_model
from affectbench.features.encoders.transformer import Packed
from affectbench.parallel.devices import torch_device


class PlainEncoder:
    """Any audio encoder, called as transformers' manual calls it."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.model = _load_encoder(checkpoint)
        accelerate(self.model)
        self.preprocessor = _load_preprocessor(checkpoint)

    def passes(self, waveforms: Sequence[Floats32], top: int | None) -> Iterator[Iterator[Packed]]:
        for waveform in waveforms:
            yield (Packed(state, [len(state)]) for state in self._states(waveform, top))

    def _inputs(self, waveform: Floats32, **options: Any) -> Any:
        device, rate = self.model.device, self.preprocessor.sampling_rate
        with torch.autocast(device.type, enabled=False):
            return self.preprocessor(waveform, sampling_rate=rate, return_tensors="pt", **options).to(device)

    def _states(self, waveform: Floats32, top: int | None) -> Iterator[Tensor]:
        """`(frames, dim)` for each layer."""
        output = self.model(**self._inputs(waveform), output_hidden_states=True)
        states = getattr(output, "hidden_states", None)
        layers = layer_count(self.checkpoint)
        if states is None or len(states) != layers + 1:
            raise Refused(f"{self.checkpoint.source} does not give a hidden state for each of its layers")
        chosen = (*states, output.last_hidden_state) if top is None else states[: top + 1]
        for state in chosen:
            yield state[0]


class PlainClassifier:
    """Any audio classification model, whose logits are read as its configuration says that it was trained."""

    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        model = load_model(transformers.AutoModelForAudioClassification, checkpoint, is_mask_embedding)
        self.model = model.to(torch_device(device)).requires_grad_(False)
        accelerate(self.model)
        self.preprocessor = _load_preprocessor(checkpoint)

    def outputs(self, waveform: Floats32) -> Floats32:
        config, rate = self.model.config, self.preprocessor.sampling_rate
        inputs = self.preprocessor(waveform, sampling_rate=rate, return_tensors="pt").to(self.model.device)
        with torch.inference_mode():
            outputs: Tensor = self.model(**inputs).logits[0]
        if config.problem_type == "multi_label_classification":
            outputs = outputs.sigmoid()
        elif config.problem_type != "regression" and len(outputs) > 1:
            outputs = outputs.softmax(dim=0)
        return outputs.cpu().numpy()


def _load_preprocessor(checkpoint: Checkpoint) -> Any:
    try:
        return transformers.AutoFeatureExtractor.from_pretrained(
            checkpoint.folder, trust_remote_code=False, dither=0.0
        )
    except Exception as error:  # Some need a library of their own.
        raise Refused(
            f"the preprocessor of {checkpoint.source} could not be loaded", [first_line(error)]
        ) from None


def _load_encoder(checkpoint: Checkpoint) -> Any:
    """The part of the model that hears, without any decoder or output layer."""
    config = checkpoint.config
    architecture: Any = transformers.AutoModel
    if is_whisper(checkpoint):
        return load_model(architecture, checkpoint, _is_unused).encoder
    has_decoder = config.get("is_encoder_decoder", False)
    if has_decoder:  # The bare class of some, such as SpeechT5, has no front end for audio.
        architecture = transformers.AutoModelForSpeechSeq2Seq
    model = load_model(architecture, checkpoint, _is_unused)
    if (audio_part := model.get_encoder(modality="audio")) is not model:
        return audio_part
    if has_decoder or "encoder_config" in config:
        return model.get_encoder()
    return model


def _is_unused(weight: str) -> bool:
    return is_mask_embedding(weight) or "decoder." in weight or weight.startswith(("proj_out.", "lm_head."))
