"""Users' own extractors: finding, loading, measuring, checking and starting one."""
