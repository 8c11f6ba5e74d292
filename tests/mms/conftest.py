import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def recordings():
    """scripts/checks/mms.sh names fresh ones."""
    return Path(os.environ.get("INFERRY_MMS_RECORDINGS", Path(__file__).with_name("recorded")))
