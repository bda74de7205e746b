import pytest
import torch

from affectbench.base.errors import Refused
from affectbench.parallel import devices


@pytest.fixture
def with_cuda(monkeypatch):
    monkeypatch.setattr(devices, "version", lambda name: "2.13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)


@pytest.mark.parametrize("name", ["gpu", "cuda:99", "cuda:x", "meta", "CPU", ""])
def test_a_device_that_cannot_compute_is_refused_in_two_lines(name):
    with pytest.raises(Refused, match=f'the device "{name}" cannot be used') as refusal:
        devices.check_device(name)
    assert len(str(refusal.value).splitlines()) == 2 and len(str(refusal.value)) < 350


def test_auto_is_cuda_where_there_is_one_and_never_in_tf32(with_cuda):
    assert devices.torch_device("cpu") == "cpu" and torch.backends.cudnn.allow_tf32
    assert devices.torch_device("auto") == "cuda" and not torch.backends.cudnn.allow_tf32


def test_every_device_but_the_processor_is_an_accelerator(with_cuda, monkeypatch):
    names = ("auto", "cuda:1", "mps", "cpu", "cpu:0")
    assert [devices.is_accelerator(name) for name in names] == [True, True, True, False, False]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert not devices.is_accelerator("auto")
