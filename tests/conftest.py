import os

import pytest

from tests.support.site import Site


@pytest.fixture(autouse=True)
def cache_dir(tmp_path_factory, monkeypatch):
    """Keep each test, and the processes it starts, out of the user's cache and proxies."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("URL_IS_IN_CACHE_DIR", str(folder))
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    return folder


@pytest.fixture
def site():
    with Site() as site:
        yield site
