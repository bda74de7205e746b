"""Noise and reverberation."""
