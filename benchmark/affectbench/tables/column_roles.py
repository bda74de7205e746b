"""The usual names of the columns that have a role, the surest first. They are compared after `name_key`."""

ID_COLUMNS = ("id", "file_id", "clip_id", "clip", "filename", "fname", "file", "utterance_id", "utt_id")
AUDIO_COLUMNS = ("audio", "audio_path", "audio_file", "path", "file_path", "wav", "wav_path")
FILE_COLUMNS = ("filename", "fname", "file")
"""Ids that are also the paths of the audio, if they end like audio files."""
SPEAKER_COLUMNS = ("speaker", "speaker_id", "subject_id", "spkr_id", "spk_id", "subject")
SPLIT_COLUMNS = ("split", "split_set", "partition", "subset", "set")
CLASS_COLUMNS = ("emotion", "label", "class", "category")
PREDICTION_COLUMNS = ("prediction", "predictions", "predicted", "pred", "preds", "y_pred", "y_hat")

SPEAKER_FACTS = ("country", "gender")
"""A manifest spells these as they are here. Scores may be broken down by them even where labels are hidden."""
FACT_COLUMNS = (
    *SPEAKER_FACTS,
    *("sex", "age", "language", "accent", "duration", "session", "take", "index"),
    *("sentence", "text", "transcript", "transcription", "note", "notes", "comment", "comments"),
)
"""What is known of a clip, and is never proposed as a label."""
