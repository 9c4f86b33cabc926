import pytest

from studies import Folder, results


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    folder = Folder.create(tmp_path_factory.mktemp("finished"))
    folder.snakemake()
    return folder


@pytest.fixture(scope="session")
def local(finished):
    return results(finished)


@pytest.fixture
def study(finished, tmp_path):
    return finished.copy(tmp_path / "my study")
