"""Entry folders: data only."""
