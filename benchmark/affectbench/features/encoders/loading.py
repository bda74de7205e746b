"""Reading a checkpoint's weights, all of them or none."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers.utils import logging

from affectbench.base.errors import Refused
from affectbench.base.wording import count, some
from affectbench.features.encoders.checkpoint import Checkpoint


def load_model(
    architecture: Any, checkpoint: Checkpoint, optional: Callable[[str], bool] = lambda name: False
) -> Any:
    """A float32 model of a transformers class, in evaluation mode.

    transformers fills missing weights at random. Here they are refused or, if `optional`, removed.
    """
    try:
        with quiet(), torch.random.fork_rng(devices=[]):
            model, report = architecture.from_pretrained(
                checkpoint.folder,
                dtype=torch.float32,
                output_loading_info=True,
                ignore_mismatched_sizes=True,
                trust_remote_code=False,
            )
    except Exception as error:  # Each file format and each field of a configuration has errors of its own.
        raise Refused(f"{checkpoint.source} could not be loaded", [first_line(error)]) from None
    absent = sorted({*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])})
    if needed := [name for name in absent if not optional(name)]:
        raise Refused(
            f"{checkpoint.source} lacks {count(len(needed), 'weight')} of the right shape "
            "that its features depend on",
            [some(needed)],
        )
    for name in absent:
        owner, _, parameter = name.rpartition(".")
        setattr(model.get_submodule(owner), parameter, None)
    return model.eval()


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def is_mask_embedding(name: str) -> bool:
    """Only training uses it, and many checkpoints have none."""
    return name.endswith("masked_spec_embed")


@contextmanager
def quiet() -> Iterator[None]:
    """transformers would list the weights that go unused, such as a recogniser's output layer."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
