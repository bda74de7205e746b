"""The feature cache, which is keyed by content."""
