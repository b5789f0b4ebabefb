"""Settings for every test."""

import pytest


@pytest.fixture(scope="session", autouse=True)
def isolate_export_cache(pytestconfig):
    """Keep exports in pytest's cache, not the user's. `pytest --cache-clear` deletes them."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("VH_CACHE", str(pytestconfig.cache.mkdir("exports")))
        yield
