"""Judge a column of Arrow, Polars or pandas from its buffers."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

_ROWS = 1 << 12  # A slice this long stays in the CPU's cache while it is copied and read.

Answers = Callable[[bytes, memoryview], bytearray]


def allowed_rows(
    urls: Any,
    answers: Answers,
    allows: Callable[[str], bool],
    allows_each: Callable[[Any], list[bool]],
) -> Any:
    """Return a `BooleanArray`. Rows for which *answers* gives more than 1 are left to *allows*."""
    if hasattr(type(urls), "shape") and len(urls.shape) > 1:
        raise TypeError('allows_many takes one column, such as table["url"].')
    if type(urls).__module__.startswith("pandas"):
        try:
            urls = pa.array(urls, from_pandas=True)
        except (pa.ArrowException, UnicodeError):  # It has objects that Arrow cannot hold.
            return pa.array(allows_each(urls))
    column = pa.chunked_array([urls] if isinstance(urls, pa.Array) else urls)
    results = [_of_chunk(chunk, answers, allows) for chunk in column.chunks]
    return pa.concat_arrays(results) if results else pa.array([], pa.bool_())


def _of_chunk(chunk: Any, answers: Answers, allows: Callable[[str], bool]) -> Any:
    if chunk.null_count == len(chunk):  # An empty column may have any type.
        return pa.repeat(False, len(chunk))
    if pa.types.is_dictionary(chunk.type):
        if len(chunk.dictionary) > len(chunk):  # Many chunks may share one large dictionary.
            words = chunk.dictionary.cast(pa.large_string())
            return _of_chunk(words.take(chunk.indices), answers, allows)
        return _of_chunk(chunk.dictionary, answers, allows).take(chunk.indices).fill_null(False)
    if chunk.type not in (pa.string(), pa.large_string(), pa.string_view()):
        raise TypeError(f"allows_many takes a column of strings, not of {chunk.type}.")
    # The copy starts at offset 0. To cast a bare slice would take time for all the rows before it.
    copies = (pa.concat_arrays([chunk.slice(row, _ROWS)]) for row in range(0, len(chunk), _ROWS))
    slices = (copy.cast(pa.large_string()) for copy in copies)
    return pa.concat_arrays([_of_slice(strings, answers, allows) for strings in slices])


def _of_slice(strings: Any, answers: Answers, allows: Callable[[str], bool]) -> Any:
    _, offset_buffer, data = strings.buffers()
    first, count = strings.offset, len(strings)
    offsets = memoryview(offset_buffer)[8 * first : 8 * (first + count + 1)].cast("B").cast("q")
    start = offsets[0]
    text = data[start : offsets[count]].to_pybytes() if data else b""
    verdicts = answers(text, offsets)
    unsure = verdicts.translate(bytes([0, 0]) + bytes([1]) * 254)
    row = unsure.find(1)
    while row >= 0:
        url = text[offsets[row] - start : offsets[row + 1] - start]
        verdicts[row] = allows(url.decode(errors="surrogateescape"))
        row = unsure.find(1, row + 1)
    numbers = pa.Array.from_buffers(pa.uint8(), count, [None, pa.py_buffer(verdicts)])
    return pc.and_(numbers.cast(pa.bool_()), strings.is_valid())
