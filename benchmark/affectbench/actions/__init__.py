"""The public calls, by what a user does."""
