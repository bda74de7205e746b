"""Ranking, comparing and breaking down entries."""
