"""EmoBox's lists, which fix the folds and labels of 32 corpora."""

EMOBOX_PREFIX = "emobox-"
"""An import of EmoBox's `emodb` gives the corpus and the task `emobox-emodb`."""
