"""Running an extractor on recordings, on any number of workers, to fill the cache."""
