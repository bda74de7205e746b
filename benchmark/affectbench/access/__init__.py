"""Who may see and do what: viewers, rules, parts, quotas, tokens and rounding."""
