from unittest import mock

import pytest

from tests.dreams import walk
from tests.dreams.stored import stored_run
from wmaudit.dreams import pipeline
from wmaudit.dreams.result import DreamOptions

OPTIONS = DreamOptions(games=8, steps=100, spacing=4, horizon=12)


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    return stored_run(tmp_path_factory.mktemp("run"), "dreamer")


@pytest.fixture(scope="session")
def dream_as_oracle(run):
    def dream(run=run, **options):
        loaded = walk.Oracle(), walk.PARAMS
        with mock.patch.object(pipeline, "load_agent", return_value=loaded):
            return pipeline.measure_dreams(
                run, OPTIONS.updated(options), games=walk.Walk
            )

    return dream


@pytest.fixture(scope="session")
def result(dream_as_oracle):
    return dream_as_oracle()
