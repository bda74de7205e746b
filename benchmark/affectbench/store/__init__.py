"""The workspace and its database."""
