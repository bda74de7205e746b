"""A workspace may come from somebody else, so nothing in it may run as code."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

from affectbench.training import saved_models
from affectbench.training.heads.linear import Linear
from affectbench.training.saved_models import save_model, saved_model, signing_key
from affectbench.training.units import Unit, complete
from tests.support.training_examples import CLASSES, examples

TRAIN = examples(CLASSES)


@dataclass
class LeavesATrace:
    """Makes a folder when it is unpickled."""

    trace: Path

    def __reduce__(self):
        return os.mkdir, (str(self.trace),)


@pytest.fixture
def become(tmp_path, monkeypatch):
    """Switches to the configuration folder of the user named."""
    return lambda user: monkeypatch.setattr(
        saved_models, "user_config_path", lambda name: tmp_path / user / name
    )


@pytest.fixture
def fits(monkeypatch):
    done, real = [], Linear.fit
    monkeypatch.setattr(Linear, "fit", lambda *given: done.append(1) or real(*given))
    return done


def unit(folder, scored="clean"):
    return Unit(folder, Linear(), TRAIN, None, (0,), {scored: TRAIN.streams})


@pytest.mark.parametrize("signed", [True, False])
def test_somebody_elses_model_is_not_loaded_but_trained_again(tmp_path, become, fits, signed):
    folder, planted = tmp_path / "model", LeavesATrace(tmp_path / "trace")
    folder.mkdir()
    become("colleague")
    if signed:
        save_model(folder, planted, signing_key(folder), needed=True)
    else:
        with ZipFile(folder / "model.zip", "w") as archive:
            archive.writestr("model.pickle", pickle.dumps(planted))
    become("me")
    complete(unit(folder))
    complete(unit(folder, "noisy"))
    assert (planted.trace.exists(), len(fits)) == (False, 1)


def test_somebody_elses_teacher_is_not_loaded(tmp_path, become, fits):
    folder, planted = tmp_path / "teacher", LeavesATrace(tmp_path / "trace")
    become("colleague")
    save_model(folder, planted, signing_key(folder), needed=True)
    become("me")
    complete(replace(unit(tmp_path / "student"), teacher=unit(folder)))
    assert (planted.trace.exists(), len(fits)) == (False, 2)


def test_a_model_that_was_moved_to_another_units_folder_is_not_loaded(tmp_path):
    complete(unit(tmp_path / "one"))
    assert saved_model(tmp_path / "one", signing_key(tmp_path / "one")) is not None
    moved = (tmp_path / "one").rename(tmp_path / "other")
    assert saved_model(moved, signing_key(moved)) is None


def test_workers_with_other_homes_share_the_models_of_the_user_who_sent_the_work(tmp_path, become, fits):
    become("me")
    sent = [pickle.dumps(unit(tmp_path / "model", scored)) for scored in ("clean", "noisy")]
    for worker, work in zip(("one", "two"), sent, strict=True):
        become(worker)
        complete(pickle.loads(work))
        assert not (tmp_path / worker).exists()
    assert len(fits) == 1
    assert (tmp_path / "me" / "affectbench" / "model-key").read_bytes() not in sent[0]


def test_the_key_is_made_once_and_only_its_user_can_read_it(tmp_path, become):
    become("me")
    file = tmp_path / "me" / "affectbench" / "model-key"
    with ThreadPoolExecutor(8) as pool:
        keys = set(pool.map(saved_models._user_key.__wrapped__, [file] * 8))
    assert (keys, file.stat().st_mode & 0o077) == ({file.read_bytes()}, 0)


def test_a_run_needs_no_configuration_folder(tmp_path, become, caplog):
    (tmp_path / "me").write_text("a file, where the folder should be")
    become("me")
    complete(unit(tmp_path / "model"))
    assert not unit(tmp_path / "model").missing()
    assert "train these models again" in caplog.text


def test_saved_predictions_are_never_unpickled(tmp_path):
    planted = LeavesATrace(tmp_path / "trace")
    np.savez(tmp_path / "clean.npz", outputs=np.array([planted]))
    with pytest.raises(ValueError, match="allow_pickle"):
        unit(tmp_path).predictions("clean")
    assert not planted.trace.exists()


def test_a_checkpoint_that_holds_code_is_not_resumed_from(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    from affectbench.training.heads.checkpoints import load_checkpoint, save_checkpoint

    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    planted = LeavesATrace(tmp_path / "trace")
    save_checkpoint(tmp_path / "checkpoint", planted)
    assert (load_checkpoint(tmp_path / "checkpoint"), planted.trace.exists()) == (None, False)
