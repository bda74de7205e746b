"""One module per corpus, each giving a manifest."""
