import csv

import pytest

from tests import commands
from tests.audit.stored import stored_run
from wmaudit.api import audit_run


def table(folder):
    with (folder / "scores.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_four_devices_on_two_hosts_give_the_scores_of_one(tmp_path):
    run = stored_run(tmp_path / "run", [0, 1, 0, 1, 0], seed=0)
    audit_run(run, tmp_path / "alone", attacks=["divergence"])
    hosts = commands.start_hosts(
        "experiments.mia",
        "--run=run",
        "--attack=divergence",
        "--devices=4",
        cwd=tmp_path,
        env={"JAX_NUM_CPU_DEVICES": "2"},
    )
    assert [commands.finish(host).returncode for host in hosts] == [0, 0]
    alone, shared = table(tmp_path / "alone"), table(run.path / "audit")
    assert len(alone) == 5
    for row, same in zip(alone, shared, strict=True):
        scores = [name for name in row if name.startswith("divergence")]
        assert scores
        assert row["start"] == same["start"]
        for name in scores:
            assert float(same[name]) == pytest.approx(float(row[name]), abs=1e-5)
