import os
import shutil
import tempfile

import hypothesis
import pytest

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def empty_kernel_cache():
    os.environ["TRITON_CACHE_DIR"] = folder = tempfile.mkdtemp()
    yield
    shutil.rmtree(folder)
