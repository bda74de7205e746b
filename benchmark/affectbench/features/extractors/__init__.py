"""The extractors that come with affectbench, except the speech encoders."""
