import pandas as pd
import pytest

import affectbench


def test_the_categorical_task_leaves_out_clips_without_agreement_and_ranks_on_macro_f1():
    names = [f"MSP-PODCAST_0001_{number:04}.wav" for number in range(11)]
    labels = pd.DataFrame({"FileName": names, "EmoClass": list("ASHUFDCNNXO"), "Split_Set": "Test1"})
    predictions = pd.DataFrame({"FileName": names, "EmoClass": list("ASHUFDCNAAA")})
    score = affectbench.score("msp-categorical", predictions, labels=labels)
    assert (score.metric, score.score) == ("macro-f1", pytest.approx((6 + 2 / 3 + 2 / 3) / 8))
