"""The text that stands for an audio condition in the cache, the store and a signature."""

CLEAN = "clean"


def condition_name(key: str) -> str:
    """
    >>> condition_name("snr10/v1")
    'snr10'
    """
    return key.partition("/")[0]


def own_sounds(key: str) -> str:
    """The hash of the user's own noises and rooms, or nothing for the generated ones.

    >>> own_sounds("reverb-snr10/v1"), own_sounds("snr10/v1-3fa2")
    ('', '3fa2')
    """
    return key.partition("/")[2].partition("-")[2]
