"""Bringing corpora in, and describing tasks."""
