"""Task files, recipes and published results: data only."""
