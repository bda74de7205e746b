"""Checking, scoring, storing, browsing and exporting predictions."""
