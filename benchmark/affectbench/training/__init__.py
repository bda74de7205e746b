"""Heads, losses, folds and recipes."""
