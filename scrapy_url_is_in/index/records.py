"""An entry as bytes, for the rules that have no `Form`: a few flags, then tab-separated text."""

import json
import struct

from scrapy_url_is_in.rules import ALLOWED, DISALLOWED, Entry
from scrapy_url_is_in.rules.patterns import STAR, Hosts, Paths, Pattern

# The path is plain, its ending, there is a path, allowed, priority, reach, wide, port.
_FLAGS = struct.Struct("<?B??BB?H")


def encode(entry: Entry) -> bytes:
    text, verdict, ((reach, name, wide), port, paths), priority = entry
    path, ending, parameters = paths or ("", 0, ())
    is_plain = not (port or parameters or STAR in path)
    flags = (is_plain, ending, bool(paths), verdict == ALLOWED, priority, reach, wide, port or 0)
    query = json.dumps(parameters) if parameters else ""
    # Each field is printable or escaped, so none has a tab.
    return _FLAGS.pack(*flags) + f"{text}\t{name}\t{path}\t{query}".encode()


def decode(record: memoryview) -> Entry:
    _, ending, has_paths, allowed, priority, reach, wide, port = _FLAGS.unpack_from(record)
    text, name, path, query = str(record[_FLAGS.size :], "utf-8").split("\t")
    parameters = tuple(map(tuple, json.loads(query))) if query else ()
    paths = Paths(path, ending, parameters) if has_paths else None
    covers = Pattern(Hosts(reach, name, wide), port or None, paths)
    return Entry(text, ALLOWED if allowed else DISALLOWED, covers, priority)


def plain_ending(records: memoryview, offset: int) -> int | None:
    """Return the ending of a path rule whose key says all else: no port, wildcard or query."""
    return records[offset + 1] if records[offset] else None
