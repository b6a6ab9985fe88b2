import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real clips, which are not part of the project."""
    folder = os.environ.get("JAXBG_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("JAXBG_DATA does not name the folder of real clips")
    return Path(folder)
