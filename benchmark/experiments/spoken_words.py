"""Words, sound, fusion and distillation on synthetic speech: python spoken_words.py WORKSPACE

espeak-ng reads sentences whose adjectives set the valence, at a pitch and pace that set the arousal. The two
are drawn independently. No voice or sentence is in two splits; the adjectives are in all three.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from affectbench.corpora.source import SYNTHETIC_MARK

NAME = "spoken-words"
ADJECTIVES = {
    1.5: "terrible horrible awful disgusting miserable dreadful painful tragic",
    3.0: "boring poor dull weak annoying unpleasant disappointing slow",
    5.0: "good nice fine pleasant decent useful friendly comfortable",
    6.5: "wonderful fantastic excellent amazing beautiful brilliant perfect delightful",
}
SPLITS = {  # Voices, the subjects of their sentences, and clips for each voice.
    "train": (
        "m1 m2 m3 m4 f1 f2 Andy Annie david john linda max",
        "movie dinner hotel journey meeting concert weather lesson party service morning story",
        24,
    ),
    "val": ("m5 f3 paul steph", "holiday lecture evening picnic", 16),
    "test": ("m6 m7 f4 f5 Michael robert belinda Andrea", "weekend breakfast music flight visit game", 16),
}
TASK = f"""\
title = "Spoken words (synthetic)"
corpus = "{NAME}"
targets = ["arousal", "valence"]
range = [1, 7]
metrics = ["ccc"]
"""


def clips(generator: np.random.Generator) -> Iterator[dict[str, object]]:
    for split, (voices, subjects, each) in SPLITS.items():
        for voice in voices.split():
            for number, valence in enumerate(np.resize(list(ADJECTIVES), each)):
                first, second = generator.choice(ADJECTIVES[valence].split(), 2, replace=False)
                yield {
                    "audio": f"{voice}-{number:02}.wav",
                    "speaker": voice,
                    "split": split,
                    "sentence": f"The {generator.choice(subjects.split())} was {first} and {second}.",
                    "arousal": round(generator.uniform(1, 7), 2),
                    "valence": valence,
                }


def write_corpus(folder: Path) -> Path:
    """The clips, and the table of them that is returned."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SYNTHETIC_MARK).write_text(
        "Speech from espeak-ng, with labels that follow from its settings.\n"
    )
    table = pd.DataFrame(clips(np.random.default_rng(0)))
    for clip in table.to_dict("records"):
        pitch, pace = (round(np.interp(clip["arousal"], [1, 7], ends)) for ends in ([25, 80], [130, 210]))
        voice = ["-v", f"en-us+{clip['speaker']}", "-p", str(pitch), "-s", str(pace)]
        subprocess.run(["espeak-ng", *voice, "-w", folder / clip["audio"], clip["sentence"]], check=True)
    table.to_csv(folder / "clips.csv", index=False)
    return folder / "clips.csv"


def main(workspace: Path) -> None:
    def affectbench(*words: str | Path) -> None:
        subprocess.run([sys.executable, "-m", "affectbench", "--workspace", workspace, *words], check=True)

    (workspace / "tasks").mkdir(parents=True, exist_ok=True)
    (workspace / "tasks" / f"{NAME}.toml").write_text(TASK)
    affectbench("data", "import", "table", write_corpus(workspace / "corpora" / NAME), "--name", NAME)
    affectbench("run", "--recipe", Path(__file__).with_suffix(".toml"))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
