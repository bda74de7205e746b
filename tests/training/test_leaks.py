import numpy as np
import pandas as pd
import pytest

import affectbench
from affectbench import Refused
from tests.support.studies import CLASSES, open_study, study_clips

CLIPS = study_clips().assign(split=lambda clips: np.where(clips["speaker"] < "s5", "train", "test"))
NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(len(CLIPS), 3))).assign(id=CLIPS["id"], constant=1)


def run(task, folder, **more):
    open_study(folder / "workspace", CLIPS)
    NOISE.assign(**more).to_csv(folder / "f.csv", index=False)
    return affectbench.run(task, f"precomputed,path={folder / 'f.csv'}", "linear")[0].score


@pytest.mark.parametrize(
    ("task", "column", "target"),
    [
        ("heat", CLIPS["glow"], "glow"),
        ("heat", ((CLIPS["heat"] - 1) / 6).round(3), "heat"),
        ("mood", CLIPS["mood"].map(CLASSES[::-1].index), "mood"),
        ("mood", (CLIPS["mood"] == "calm").astype(int), "mood"),
    ],
    ids=["copied", "rescaled", "numbered", "one-hot"],
)
def test_a_label_under_another_name_is_refused(tmp_path, task, column, target):
    with pytest.raises(Refused, match=f"feature 5 repeats {target}$"):
        run(task, tmp_path, extra_x=column)


def test_a_feature_that_is_merely_excellent_is_kept(tmp_path):
    assert (
        run(
            "heat",
            tmp_path,
            **{f"near_{t}": CLIPS[t] + 0.1 * NOISE[0][::-1].to_numpy() for t in ("heat", "glow")},
        )
        > 0.99
    )
