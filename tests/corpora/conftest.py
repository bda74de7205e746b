import logging

import pytest


@pytest.fixture
def messages(monkeypatch):
    """What the product logs, whether or not a command has redirected its logger."""
    found, handler = [], logging.Handler()
    handler.emit = lambda record: found.append(record.getMessage())
    monkeypatch.setattr(logging.getLogger("affectbench"), "handlers", [handler])
    return found
