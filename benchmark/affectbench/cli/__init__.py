"""The commands. Each fetches a result and shows it."""
