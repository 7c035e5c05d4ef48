import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def block(tmp_path_factory):
    """A folder with the files that README.md lists."""
    folder = tmp_path_factory.mktemp("block")
    with tarfile.open(Path(__file__).parent / "block.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder
