import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    if "MIXEDWOOD_DATA" not in os.environ:
        pytest.skip("MIXEDWOOD_DATA does not name the folder of public data sets")
    return Path(os.environ["MIXEDWOOD_DATA"])
