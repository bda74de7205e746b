"""One module for each corpus, with all that is known of it."""
