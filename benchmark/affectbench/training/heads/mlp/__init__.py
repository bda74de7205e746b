"""The `mlp` head of the A-VB paper, which trains many seeds at once."""
