"""The device that work runs on, and its memory."""

import ctypes
import platform
from functools import cache
from importlib.metadata import version

from affectbench.base.errors import Refused
from affectbench.base.extras import require_extra

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def torch_device(device: str) -> str:
    """`device`, with `auto` resolved for the process that calls, and set to compute in full float32."""
    import torch

    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    if device.startswith("cuda"):
        # By default cuDNN keeps ten bits of each factor, and the cache would pass that off as any device's result.
        torch.backends.cudnn.allow_tf32 = False
        torch.set_float32_matmul_precision("highest")
    return device


def is_accelerator(device: str) -> bool:
    """It imports torch, which takes seconds, only where its build could have one."""
    if device == "auto" and not version("torch").endswith("+cpu"):
        device = torch_device(device)
    return device.partition(":")[0] not in ("auto", "cpu")


def check_device(device: str) -> None:
    """Refuse a device that this process cannot compute on."""
    if device in ("auto", "cpu"):
        return
    require_extra("models", f"the device {device}")
    import torch

    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:  # Each backend fails in its own way.
        reason = str(error).partition("\n")[0].partition(". ")[0]
        raise Refused(f'the device "{device}" cannot be used here. Try auto or cpu.', [reason]) from None


@cache
def reuse_freed_memory() -> None:
    """Keep glibc from handing each freed array back to the system, which under Dask slows a model by half.

    These are the highest limits that glibc reaches by itself. They hold for the whole process: a worker's.
    """
    if platform.libc_ver()[0] == "glibc":
        for setting, limit in ((_M_MMAP_THRESHOLD, 32 << 20), (_M_TRIM_THRESHOLD, 64 << 20)):
            ctypes.CDLL(None).mallopt(setting, limit)
