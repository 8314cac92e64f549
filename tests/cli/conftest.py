import pytest

from sandbox import Box
from servers import Server


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=40, help="how often the crash test kills")
    parser.addoption("--slurm-modules", type=int, default=100, help="the size of the large plan")


@pytest.fixture
def box(tmp_path):
    made = Box(tmp_path)
    yield made
    made.close()


@pytest.fixture
def server():
    with Server() as made:
        yield made
