import resource

import pytest
import torch

from affectbench.base.errors import Refused
from affectbench.training.heads.checkpoints import load_checkpoint, save_checkpoint


def test_a_full_disk_is_a_refusal_that_leaves_only_the_last_checkpoint(tmp_path):
    path, limits = tmp_path / "scratch" / "fit.pt", resource.getrlimit(resource.RLIMIT_FSIZE)
    save_checkpoint(path, [1, 2])
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(Refused, match="could not be written: File too large"):
            save_checkpoint(path, torch.zeros(100_000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(path.parent.iterdir()) == [path] and load_checkpoint(path) == [1, 2]
