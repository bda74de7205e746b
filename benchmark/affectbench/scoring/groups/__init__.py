"""Comparing groups of clips, such as women and men."""
