"""Compile in a process of its own.

A thread would not do during a crawl: it competes with the event loop for the GIL, and the
memory that compiling takes would stay with the crawl.
"""

import pickle
import subprocess
import sys
import sysconfig
from collections.abc import Sequence

from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.loading.build import StillChanging, compile_files
from scrapy_url_is_in.sources.files import ListFile

# Not multiprocessing, which would run the user's main module again.
_COMMAND = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import main; main()"
_REFUSED, _STILL_CHANGING = 3, 4


def compile_in_subprocess(key: str, files: Sequence[ListFile], digests: Sequence[str]) -> bytes:
    """Do what `compile_files` does."""
    done = subprocess.run(
        # Our own path, but with no file of the project in the way of the standard library.
        [sys.executable, "-c", _COMMAND, sysconfig.get_path("stdlib"), *map(str, sys.path)],
        input=pickle.dumps((key, files, digests)),
        capture_output=True,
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
