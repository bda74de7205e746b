import numpy as np
import pytest

from affectbench.base.errors import Refused
from tests.support.corpora_and_plugins import stream, write_clips

torch = pytest.importorskip("torch")

MODULE = """
import torch

def load_model(model_file_path=""):
    model = torch.nn.Sequential(torch.nn.Linear(1, 1, bias=False), torch.nn.Dropout())
    model[0].weight.data.fill_(float(open(model_file_path).read()) if model_file_path else 1)
    model.sample_rate = 8000
    return model

def get_timestamp_embeddings(audio, model):
    return model(torch.ones(len(audio), audio.shape[1] // 400, 1)), torch.zeros(len(audio), 1)

def get_scene_embeddings(audio, model):
    return model(torch.full((len(audio), 1), float(audio.shape[1])))
"""


def test_a_hear_module_runs_unchanged_at_its_own_rate_with_its_weights(tmp_path):
    (tmp_path / "module.py").write_text(MODULE)
    spec, clips = f"hear,module={tmp_path}/module.py", write_clips(tmp_path, [np.zeros(4000)])
    assert stream(spec, clips, tmp_path).matrix().tolist() == [[2000]]
    assert stream(f"{spec},embedding=timestamp", clips, tmp_path, "frames").lengths().tolist() == [5]
    for weight in (2, 3):
        (tmp_path / "weight").write_text(str(weight))
        assert stream(f"{spec},weights={tmp_path}/weight", clips, tmp_path).matrix().item() == 2000 * weight


def test_another_module_is_refused(tmp_path):
    (tmp_path / "module.py").touch()
    with pytest.raises(Refused, match="not a HEAR module"):
        stream(f"hear,module={tmp_path}/module.py", write_clips(tmp_path, 1), tmp_path)
