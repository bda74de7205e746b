"""Print EmoDB as a table with one split by speaker, so that fine-tuning needs one fit instead of ten.

python benchmark/experiments/emodb_split.py EMODB_FOLDER > emodb-split.csv
"""

import sys
from pathlib import Path

from affectbench.corpora.readers import read_corpus

HELD_OUT = {"03": "test", "08": "test", "09": "test", "10": "test", "11": "val"}

if __name__ == "__main__":
    clips = read_corpus("emodb", Path(sys.argv[1])).clips
    clips = clips.assign(split=clips["speaker"].map(HELD_OUT).fillna("train"))
    clips[["id", "audio", "speaker", "split", "emotion"]].to_csv(sys.stdout, index=False)
