"""Audio, extractors and the feature cache."""
