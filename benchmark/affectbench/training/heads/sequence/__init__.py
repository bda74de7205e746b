"""The `tc-gru` and `fusion` heads of the MSP-Podcast paper, which read frames."""
