import os
from pathlib import Path

import pytest


@pytest.fixture
def dist():
    if "FLAGTREE_DIST" not in os.environ:
        pytest.skip("needs built distributions: `nox -s wheels installs manual` runs these tests")
    return Path(os.environ["FLAGTREE_DIST"])
