"""Running a challenge: its rules, teams, entries, kit, audit log and backups."""
