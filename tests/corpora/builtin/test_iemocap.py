import pandas as pd
import pytest

import affectbench
from affectbench import Refused
from affectbench.corpora.readers import read_corpus

TURNS = {"F000": "ang", "M000": "exc", "F001": "hap", "M001": "neu", "F002": "sad", "M002": "xxx"}


@pytest.fixture
def folder(tmp_path):
    for session in (1, 2):
        dialogue, lines = (
            f"Ses0{session}F_script01_1b",
            ["% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]"],
        )
        for turn, emotion in TURNS.items():
            lines += ["", f"[1.0000 - 2.5000]\t{dialogue}_{turn}\t{emotion}\t[1.5000, 4.0000, 3.3333]"]
            lines += ["C-E2:\tAnger;\t()", "A-E3:\tval 1; act 4; dom  3;\t()"]
        files = {
            f"dialog/EmoEvaluation/{dialogue}.txt": "\r\n".join(lines),
            f"dialog/EmoEvaluation/Categorical/{dialogue}_e2_cat.txt": f"{dialogue}_F000 :Anger; ()",
            f"dialog/transcriptions/{dialogue}.txt": f"{dialogue}_F000 [001.0000-002.5000]: Words.",
            f"dialog/wav/{dialogue}.wav": "",
            **{f"sentences/wav/{dialogue}/{dialogue}_{turn}.wav": dialogue + turn for turn in TURNS},
        }
        for name, text in files.items():
            path = tmp_path / f"release/Session{session}" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    return tmp_path / "release"


def test_the_speaker_is_the_session_with_the_last_letter(folder, messages):
    clips = read_corpus("iemocap", folder).clips.set_index("id")
    facts = ["speaker", "gender", "session", "emotion", "valence", "activation", "dominance"]
    assert clips.loc["Ses02F_script01_1b_M000", facts].tolist() == [
        "Ses02M",
        "male",
        "Ses02",
        "exc",
        1.5,
        4,
        3.3333,
    ]
    assert clips["audio"].count() == 12
    assert not any("no label file lists" in message for message in messages)


def test_the_task_merges_excitement_leaves_the_rest_out_and_averages_sessions(folder):
    ids = read_corpus("iemocap", folder).clips["id"]
    right = ids.str[-4:].map(TURNS).replace({"exc": "happy", "xxx": "sad"})
    predictions = pd.DataFrame({"id": ids, "emotion": right.where(ids.str.startswith("Ses01"), "happy")})
    score = affectbench.score("iemocap", predictions, labels=folder)
    assert (score.over_folds, score.score) == ("mean", (1 + 1 / 4) / 2)


def test_a_damaged_line_or_a_second_copy_is_refused(folder):
    file = next(folder.glob("Session1/dialog/EmoEvaluation/*.txt"))
    file.with_name("copy.txt").write_bytes(file.read_bytes())
    with pytest.raises(Refused, match="labels clips twice"):
        read_corpus("iemocap", folder)
    file.write_text(file.read_text().replace("\tang\t", "\t"))
    with pytest.raises(Refused, match="line 3"):
        read_corpus("iemocap", file)
