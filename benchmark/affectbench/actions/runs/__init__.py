"""Extracting features and training heads."""
