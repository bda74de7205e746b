"""Results as tables and sentences, in each output format."""
