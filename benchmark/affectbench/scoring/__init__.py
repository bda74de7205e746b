"""Tasks, reading and checking predictions, metrics and significance."""
