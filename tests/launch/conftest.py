import pytest

from tests.launch import cluster as clusters
from tests.launch.rehearsal import Rehearsal


@pytest.fixture
def sweep(tmp_path):
    rehearsal = Rehearsal(tmp_path)
    yield rehearsal
    for hold in rehearsal.out.glob(
        "hold-*"
    ):  # So that a failed test leaves no process.
        hold.unlink()


@pytest.fixture(scope="session")
def daemons():
    if reason := clusters.why_not():
        pytest.skip(reason)
    with clusters.start() as running:
        yield running


@pytest.fixture
def slurm(daemons, sweep):
    sweep.env = daemons.env
    yield daemons
    daemons.clear()
