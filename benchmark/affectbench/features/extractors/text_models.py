"""The loaded models behind `words`: a recogniser that writes a transcript, and a reader that embeds it."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import torch
import transformers

from affectbench.base.arrays import Floats32
from affectbench.base.errors import Refused
from affectbench.features.encoders.architectures import is_whisper
from affectbench.features.encoders.checkpoint import Checkpoint
from affectbench.features.encoders.kernels import accelerate
from affectbench.features.encoders.loading import load_model, quiet
from affectbench.parallel.devices import torch_device

_CLIPS_AT_ONCE = 16
_TOKENS_AT_ONCE = 2048
_SPARE_TOKENS, _TOKENS_PER_SECOND = 12, 10
"""Faster than anybody speaks. The bound ends the loops into which Whisper falls on noise or laughter."""
_PROMPT_TOKENS = 4


class Recogniser(Protocol):
    def transcribe(self, waveforms: Sequence[Floats32]) -> list[str]: ...


def load_recogniser(checkpoint: Checkpoint, language: str | None, device: str) -> Recogniser:
    if is_whisper(checkpoint):
        return _Whisper(checkpoint, language, device)
    return _Ctc(checkpoint, device)


class _Ctc:
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        self.model = _model(transformers.AutoModelForCTC, checkpoint, device)
        self.inputs = transformers.AutoFeatureExtractor.from_pretrained(checkpoint.folder)
        self.tokenizer = _tokenizer(checkpoint)

    @torch.inference_mode()
    def transcribe(self, waveforms: Sequence[Floats32]) -> list[str]:
        """Greedy, and clip by clip: padding changes what a group-norm model hears."""
        texts = []
        for waveform in waveforms:
            inputs = self.inputs(waveform, sampling_rate=self.inputs.sampling_rate, return_tensors="pt")
            path = self.model(**inputs.to(self.model.device)).logits[0].argmax(-1)
            # Skipping special tokens while decoding would drop the blanks that keep double letters apart.
            text = str(self.tokenizer.decode(path.tolist()))
            for special in set(self.tokenizer.all_special_tokens):
                text = text.replace(special, "")
            texts.append(text)
        return texts


class _Whisper:
    def __init__(self, checkpoint: Checkpoint, language: str | None, device: str) -> None:
        self.model = _model(transformers.WhisperForConditionalGeneration, checkpoint, device)
        self.inputs = transformers.WhisperFeatureExtractor.from_pretrained(checkpoint.folder)
        self.tokenizer = _tokenizer(checkpoint)
        self.prompt = {}
        if getattr(self.model.generation_config, "is_multilingual", False):
            codes = [token.strip("<|>") for token in self.model.generation_config.lang_to_id]
            if language is not None and language not in codes:
                raise Refused(f'{checkpoint.source} has no language "{language}". It has: {", ".join(codes)}')
            self.prompt = {"language": language, "task": "transcribe"}

    def transcribe(self, waveforms: Sequence[Floats32]) -> list[str]:
        starts = range(0, len(waveforms), _CLIPS_AT_ONCE)
        return [text for start in starts for text in self._batch(waveforms[start : start + _CLIPS_AT_ONCE])]

    @torch.inference_mode()
    def _batch(self, waveforms: Sequence[Floats32]) -> list[str]:
        rate, most = self.inputs.sampling_rate, self.model.config.max_target_positions - _PROMPT_TOKENS
        bounds = [min(most, _SPARE_TOKENS + _TOKENS_PER_SECOND * len(w) // rate) for w in waveforms]
        spectra = self.inputs(
            list(waveforms), sampling_rate=rate, return_tensors="pt", device=str(self.model.device)
        ).input_features
        # One clip's 1,500 frames fill the processor's cache, so only the decoder gains from a batch.
        encoder = self.model.get_encoder()
        heard = torch.cat([encoder(clip[None].to(self.model.device))[0] for clip in spectra])
        with quiet():
            rows = self.model.generate(
                encoder_outputs=transformers.modeling_outputs.BaseModelOutput(heard),
                max_new_tokens=max(bounds),
                num_beams=1,
                force_unique_generate_call=True,
                **self.prompt,
            )
        start = rows[0].tolist().index(self.model.generation_config.no_timestamps_token_id) + 1
        kept = [row[start : start + bound] for row, bound in zip(rows.tolist(), bounds, strict=True)]
        return list(self.tokenizer.batch_decode(kept, skip_special_tokens=True))


class Reader:
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        self.model = _model(transformers.AutoModel, checkpoint, device)
        self.tokenizer = _tokenizer(checkpoint)
        self.longest = min(self.tokenizer.model_max_length, self.model.config.max_position_embeddings)

    @torch.inference_mode()
    def embed(self, transcripts: Sequence[str], layer: int | None) -> list[Floats32]:
        """A row for each token, the opening and closing marks included, so an empty text has two."""
        pieces = {text: self._pieces(text) for text in transcripts}
        waiting = sorted({piece for parts in pieces.values() for piece in parts}, key=lambda p: (-len(p), p))
        states = {}
        while waiting:
            size = max(1, _TOKENS_AT_ONCE // len(waiting[0]))
            batch, waiting = waiting[:size], waiting[size:]
            tokens = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, batch)), batch_first=True)
            mask = torch.arange(tokens.shape[1]) < torch.tensor([[len(piece)] for piece in batch])
            device = self.model.device
            output = self.model(tokens.to(device), attention_mask=mask.to(device), output_hidden_states=True)
            chosen = output.hidden_states[-1 if layer is None else layer].cpu().numpy()
            states.update({piece: rows[: len(piece)] for piece, rows in zip(batch, chosen, strict=True)})
        return [np.concatenate([states[piece] for piece in pieces[text]]) for text in transcripts]

    def _pieces(self, text: str) -> list[tuple[int, ...]]:
        """The text's tokens, in as many marked pieces as the model's length calls for."""
        opening, *tokens, closing = self.tokenizer(text, verbose=False, split_special_tokens=True).input_ids
        room = self.longest - 2
        return [(opening, *tokens[at : at + room], closing) for at in range(0, max(1, len(tokens)), room)]


def _model(architecture: Any, checkpoint: Checkpoint, device: str) -> Any:
    model = load_model(architecture, checkpoint, lambda name: "masked_spec_embed" in name or "pooler" in name)
    if hasattr(model, "pooler"):
        model.pooler = None
    accelerate(model)
    return model.to(torch_device(device))


def _tokenizer(checkpoint: Checkpoint) -> Any:
    if not any(
        (checkpoint.folder / name).is_file() for name in ("tokenizer.json", "vocab.json", "vocab.txt")
    ):
        raise Refused(f"{checkpoint.source} has no tokenizer. Save it beside the model.")
    return transformers.AutoTokenizer.from_pretrained(checkpoint.folder, clean_up_tokenization_spaces=False)
