"""Optional packages and programs. Their tests skip without them, or fail if REQUIRE_EXTRAS=1."""

import os
import shutil
from importlib.util import find_spec

import pytest
import scrapy

needs_scrapy_2_20 = pytest.mark.skipif(scrapy.version_info < (2, 20), reason="needs Scrapy 2.20")


def require(*, modules=(), programs=()):
    missing = [f"the module {name}" for name in modules if not find_spec(name)]
    missing += [f"{name} on PATH" for name in programs if not shutil.which(name)]
    if missing:
        stop = pytest.fail if os.environ.get("REQUIRE_EXTRAS") == "1" else pytest.skip
        stop(f"needs {' and '.join(missing)}")
