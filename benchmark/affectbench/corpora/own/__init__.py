"""A user's own corpus, with a module for each shape that it may have."""
