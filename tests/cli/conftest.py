import pytest


@pytest.fixture(params=["", "1"], ids=["buffered", "unbuffered"])
def buffering(request, monkeypatch):
    """Most containers set PYTHONUNBUFFERED, under which Python's own stdout ignores a short write."""
    monkeypatch.setenv("PYTHONUNBUFFERED", request.param)
