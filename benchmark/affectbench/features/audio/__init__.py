"""From a recording's file to its waveform."""
