"""Print 488 of TurEV's words, as many as Hi,KIA has, as a table with one split by speaker.

python benchmark/experiments/turev_split.py TUREV_FOLDER > turev-split.csv
"""

import sys
from pathlib import Path

import pandas as pd

from affectbench.corpora.readers import read_corpus

SCORED_SPEAKERS, SCORED_OF_EACH_CLASS, TRAINING_OF_EACH_CLASS = 3, 10, 92

if __name__ == "__main__":
    clips = read_corpus("turev", Path(sys.argv[1])).clips.sort_values("id").sample(frac=1, random_state=0)
    scored = clips["speaker"].isin(sorted(set(clips["speaker"]))[-SCORED_SPEAKERS:])
    test = clips[scored].groupby(["speaker", "emotion"]).head(SCORED_OF_EACH_CLASS).assign(split="test")
    train = clips[~scored].groupby("emotion").head(TRAINING_OF_EACH_CLASS).assign(split="train")
    pd.concat([train, test])[["id", "audio", "speaker", "split", "emotion"]].to_csv(sys.stdout, index=False)
