"""Fuzz the compiled look-up under AddressSanitizer and UndefinedBehaviorSanitizer, on Linux.

    pip install --upgrade atheris Cython setuptools
    python fuzz/lookup.py -max_total_time=300

This builds ``index/netlocs.py`` with gcc, into ``build/fuzz``. Each input goes to that build and to
the interpreted module, whose coverage guides the fuzzer. They must give the same results and
errors, on sound tables and on damaged ones. Further arguments go to libFuzzer.
"""

import os
import subprocess
import sys
from array import array
from importlib.util import module_from_spec, spec_from_file_location
from itertools import accumulate
from pathlib import Path

import atheris

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "build" / "fuzz" / "lookup"
MODULE = Path("scrapy_url_is_in/index/netlocs")
RUNTIME = f"{atheris.path()}/asan_with_fuzzer.so"
SEED = b"\5\0a.test\nwww/b.test\nc.test\vd.test\fe.test\r||http://x.a.test/ https://b.test?"


def load(path):
    spec = spec_from_file_location(".".join(MODULE.parts), path)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except IndexError:
        return IndexError


def exercise(module, data):
    """Read *data* as two bytes of options, and then as ``names|damage|URLs``."""
    options, count = data[:2].ljust(2, b"\0")
    names, damage, text = [*data[2:].split(b"|", 2), b"", b""][:3]
    names = b"\n" + names
    built = outcome(module.build_table, names, count or len(names))  # It may be too small.
    parts = [bytearray(part) for part in (names, *((b"", b"") if built is IndexError else built))]
    for which, place, byte in zip(damage[::3], damage[1::3], damage[2::3], strict=False):
        part = parts[which % 3]
        if which > 240:
            del part[place // 8 * 8 :]
        elif part:
            part[place % len(part)] = byte
    table = module.Table(*map(bytes, parts[:2]), array("I", bytes(parts[2])))
    urls = text.split(b" ")
    results = [built, outcome(table.without_known, text), *(outcome(table.find, u) for u in urls)]

    effects = [(options >> 3) % 4 - 1, 2, 1, 0, -1, 1, 2][: options % 8]
    lookup = outcome(module.Lookup, [table] * len(effects), effects, 2, 1, options >> 5)
    if lookup is not IndexError:
        offsets = array("q", accumulate([0, *map(len, urls), options]))  # The last row overruns.
        results += (outcome(lookup.answers, b"".join(urls), one) for one in (offsets, offsets[:-1]))
        results += (outcome(lookup.answer, url.decode(errors="surrogateescape")) for url in urls)
        results += (outcome(lookup.tables_with, url) for url in urls)
    return results


def build_and_restart():
    flags = "-fsanitize=address,undefined -fsanitize-undefined-trap-on-error"
    build = ["build_ext", "--force", f"--build-lib={FOLDER}", f"--build-temp={FOLDER}/temp"]
    compiler = {**os.environ, "CC": f"gcc {flags}", "CFLAGS": "-O1 -g", "LDSHARED": "gcc -shared"}
    subprocess.run([sys.executable, "setup.py", "-q", *build], cwd=ROOT, env=compiler, check=True)
    # The sanitizer must be loaded first, and sees nothing within Python's own allocator.
    options = "detect_leaks=0:malloc_context_size=0:quarantine_size_mb=16"
    settings = {"LD_PRELOAD": RUNTIME, "PYTHONMALLOC": "malloc", "ASAN_OPTIONS": options}
    os.execve(sys.executable, [sys.executable, *sys.argv], {**os.environ, **settings})


def main():
    if os.environ.get("LD_PRELOAD") != RUNTIME:
        build_and_restart()
    (library,) = FOLDER.glob(f"{MODULE}.{sys.implementation.cache_tag}*.so")
    compiled, interpreted = load(library), load(ROOT / f"{MODULE}.py")
    for holder in (interpreted, interpreted.Table, interpreted.Lookup):
        for member in vars(holder).values():
            if hasattr(member, "__code__"):
                atheris.instrument_func(member)

    def target(data):
        assert exercise(compiled, data) == exercise(interpreted, data)

    program, *options = sys.argv
    corpus = FOLDER / "corpus"
    corpus.mkdir(exist_ok=True)
    (corpus / "seed").write_bytes(SEED)
    if all(option.startswith("-") for option in options):
        options.append(str(corpus))
    atheris.Setup([program, "-max_len=400", f"-artifact_prefix={FOLDER}-", *options], target)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
