"""Pretrained speech encoders from transformers: one implementation, and presets of it."""
