import pytest

from tests.support.github import connected


@pytest.fixture
def github(monkeypatch):
    with connected(monkeypatch) as github:
        yield github
