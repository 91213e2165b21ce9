"""An entry as bytes, for the rules that have no `Form`: a few flags, then separated text."""

import struct
from itertools import chain

from scrapy_url_is_in.rules import ALLOWED, DISALLOWED, Entry
from scrapy_url_is_in.rules.patterns import Hosts, Paths, Pattern

# It has a path, the path's ending, it allows, its priority, its reach, it is wide, its port.
_FLAGS = struct.Struct("<?B?BB?H")
# Text and paths are printable, and a parameter is in lower case.
_SEPARATOR = "\0A"


def encode(entry: Entry) -> bytes:
    text, verdict, ((reach, name, wide), port, paths), priority = entry
    path, ending, parameters = paths or ("", 0, ())
    flags = _FLAGS.pack(bool(paths), ending, verdict == ALLOWED, priority, reach, wide, port or 0)
    fields = _SEPARATOR.join([text, name, path, *chain.from_iterable(parameters)])
    return flags + fields.encode(errors="surrogatepass")


def decode(record: memoryview) -> Entry:
    has_paths, ending, allowed, priority, reach, wide, port = _FLAGS.unpack_from(record)
    text, name, path, *words = str(record[_FLAGS.size :], "utf-8", "surrogatepass").split(
        _SEPARATOR
    )
    paths = (
        Paths(path, ending, tuple(zip(words[::2], words[1::2], strict=True))) if has_paths else None
    )
    covers = Pattern(Hosts(reach, name, wide), port or None, paths)
    return Entry(text, ALLOWED if allowed else DISALLOWED, covers, priority)
