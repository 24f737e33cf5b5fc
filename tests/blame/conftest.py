import pytest

from tests.support.history import Repository
from triagebot.config import Profile


@pytest.fixture
def repo(tmp_path):
    repository = Repository(tmp_path / "origin.git")
    yield repository
    repository.save()


@pytest.fixture
def profile():
    return Profile(package="demo", repository="acme/demo")
