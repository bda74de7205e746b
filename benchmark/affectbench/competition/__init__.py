"""Submitting, rules, boards, reports and the HTTP API."""
