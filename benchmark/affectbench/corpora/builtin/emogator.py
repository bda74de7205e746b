"""EmoGator. `000001-01-1` is speaker, category and take. The split by speaker number is ours."""

import pandas as pd

from affectbench.corpora.clip_names import name_parts, refuse_none
from affectbench.corpora.registry import Corpus
from affectbench.corpora.source import Source

CATEGORIES = (
    *("Adoration", "Amusement", "Anger", "Awe", "Confusion", "Contempt", "Contentment", "Desire"),
    *("Disappointment", "Disgust", "Distress", "Ecstasy", "Elation", "Embarrassment", "Fear", "Guilt"),
    *("Interest", "Neutral", "Pain", "Pride", "Realization", "Relief", "Romantic Love", "Sadness"),
    *("Serenity", "Shame", "Surprise (Negative)", "Surprise (Positive)", "Sympathy", "Triumph"),
)
_SPLIT_OF_REMAINDER = ("test", "train", "train", "train", "val")
_NAME = "(?P<speaker>[0-9]{6})-(?P<category>0[1-9]|[12][0-9]|30)-(?P<take>[0-9])"
_EXAMPLE = "000001-01-1.mp3"


def _read(source: Source) -> pd.DataFrame:
    parts = name_parts(source, _NAME, _EXAMPLE, home="mp3")
    refuse_none(parts, source, _EXAMPLE)
    return pd.DataFrame(
        {
            "id": parts["speaker"] + "-" + parts["category"] + "-" + parts["take"],
            "audio": parts["audio"],
            "speaker": parts["speaker"],
            "split": (parts["speaker"].astype(int) % 5).map(dict(enumerate(_SPLIT_OF_REMAINDER))),
            "emotion": parts["category"].astype(int).map(dict(enumerate(CATEGORIES, 1))),
        }
    )


CORPUS = Corpus(
    title="EmoGator",
    licence="Apache-2.0",
    read=_read,
    open=True,
    url="https://github.com/fredbuhl/EmoGator/archive/HEAD.tar.gz",
)
