"""The usual names of the columns that have a role, the surest first. They are compared after `name_key`."""

import re

ID_COLUMNS = (
    *("id", "file_id", "clip_id", "clip", "filename", "fname", "file", "utterance_id", "utt_id"),
    *("segment_id", "key"),
)
AUDIO_COLUMNS = (
    "audio",
    "audio_path",
    "audio_file",
    "path",
    "file_path",
    "wav",
    "wav_path",
    "audio_filepath",
)
CLIP_COLUMNS = (*ID_COLUMNS, *AUDIO_COLUMNS, "name")
"""Whatever names the clips of a table, be it labels, predictions, speakers or features."""
FILE_COLUMNS = ("filename", "fname", "file")
"""Ids that are also the paths of the audio, if they end like audio files."""
START_COLUMNS = ("start", "start_time", "begin", "onset", "offset")
END_COLUMNS = ("end", "end_time", "stop", "offset")
"""`offset` is the end beside an onset, and the start beside a duration."""
SPEAKER_COLUMNS = (
    *("speaker", "speaker_id", "subject_id", "spkr_id", "spk_id", "subject"),
    *("spk", "actor", "actor_id", "participant", "participant_id"),
)
SPLIT_COLUMNS = ("split", "split_set", "partition", "subset", "set")
FOLD_COLUMNS = ("fold", "fold_id", "cv_fold", "kfold")
CLASS_COLUMNS = ("emotion", "label", "class", "category", "emo", "emo_class")
RATING_COLUMNS = ("valence", "arousal", "dominance", "activation", "emo_val", "emo_act", "emo_dom")
PREDICTION_COLUMNS = ("prediction", "predictions", "predicted", "pred", "preds", "y_pred", "y_hat")

ROLES = {
    "id": CLIP_COLUMNS,
    "audio": AUDIO_COLUMNS,
    "start": START_COLUMNS,
    "end": END_COLUMNS,
    "speaker": SPEAKER_COLUMNS,
    "split": SPLIT_COLUMNS,
    "fold": FOLD_COLUMNS,
    "label": (*CLASS_COLUMNS, *RATING_COLUMNS),
}
"""The roles that `--column` can give."""

LISTENER_COLUMN = re.compile(r"listener(?P<number>[0-9]+)(?P<target>.*)")
"""One listener's answers, as in `listener_1` or `listener_1_valence`."""

SPEAKER_FACTS = ("country", "gender")
"""A manifest spells these as they are here. Scores may be broken down by them even where labels are hidden."""
FACT_COLUMNS = (
    *SPEAKER_FACTS,
    *("sex", "age", "language", "accent", "duration", "session", "take", "index"),
    *("race", "ethnicity", "length", "sample_rate", "channel", "dataset", "utterance", "other_id"),
    *("sentence", "text", "transcript", "transcription", "note", "notes", "comment", "comments"),
)
"""What is known of a clip, and is never proposed as a label."""
