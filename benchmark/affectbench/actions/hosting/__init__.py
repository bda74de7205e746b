"""Running a challenge: its rules, teams, entries, kit and backups."""
