"""Each page, as a function from a request to the blocks that it shows."""
