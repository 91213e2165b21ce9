"""Compile in a process of its own.

A thread would not do during a crawl: it competes with the event loop for the GIL, and the
memory that compiling takes would stay with the crawl.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence

from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.loading.build import StillChanging, compile_files
from scrapy_url_is_in.sources.files import ListFile

# Not multiprocessing, which would run the user's main module again.
_COMMAND = f"from {__name__} import main; main()"
_REFUSED, _STILL_CHANGING = 3, 4


def compile_in_subprocess(key: str, files: Sequence[ListFile], digests: Sequence[str]) -> bytes:
    """Do what `compile_files` does."""
    done = subprocess.run(
        [sys.executable, "-c", _COMMAND],
        input=pickle.dumps((key, files, digests)),
        capture_output=True,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        check=False,
    )
    if done.returncode == _REFUSED:
        raise RuleError(done.stdout.decode())
    if done.returncode == _STILL_CHANGING:
        raise StillChanging(done.stdout.decode())
    if done.returncode:
        last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise RuleError(f"Compiling {files[0].label} failed ({done.returncode}). {last_words}")
    return done.stdout


def main() -> None:
    try:
        sys.stdout.buffer.write(compile_files(*pickle.load(sys.stdin.buffer)))
    except RuleError as error:
        sys.stdout.buffer.write(str(error).encode())
        sys.exit(_STILL_CHANGING if isinstance(error, StillChanging) else _REFUSED)
