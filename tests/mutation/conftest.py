import pytest

from mutation.toolchain import Mutator


@pytest.fixture(scope="session")
def mutator(tmp_path_factory):
    return Mutator(tmp_path_factory.mktemp("planting tools"))
