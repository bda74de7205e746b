"""The text that stands for an audio condition in the cache, the store and a signature."""

CLEAN = "clean"


def condition_name(key: str) -> str:
    """
    >>> condition_name("snr10/v1")
    'snr10'
    """
    return key.partition("/")[0]
