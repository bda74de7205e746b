"""What an entry is called wherever several owners' entries are shown together."""


def entry_label(owner: str, name: str) -> str:
    """
    >>> entry_label("red", "first try"), entry_label("", "egemaps/linear")
    ('red/first try', 'egemaps/linear')
    """
    return f"{owner}/{name}" if owner else name
