import bz2
import gzip
import lzma
from pathlib import Path

import pytest

from scrapy_url_is_in.cli import streams

CDX_HEADER = b" CDX N b m a\n"


@pytest.fixture
def sift(run, write):
    deny = write("deny.txt", "bad.com", "ok.com/private")
    return lambda *arguments, stdin=None: run("filter", "--deny", deny, *arguments, stdin=stdin)


@pytest.mark.parametrize(
    ("options", "allowed", "other"),
    [
        ([], b"  http://u:secret@OK.com/caf\xe9 \r\n", b"http://bad.com/\r\n"),
        ([], b"\xef\xbb\xbfok.com\n", b"\xef\xbb\xbfhttp://bad.com/\n"),
        ([], b"ok.com/\n", b"ok.com/\rbad.com/\n"),
        ([], b"ok.com/\n", b"\n"),
        ([], b'{"url": "ok.com", "x": "bad.com"}\n', b'{"url": "http:\\/\\/bad.com"}\n'),
        ([], b'com,ok)/ 2024 {"url": "ok.com"}\n', b'com,bad)/ 2024 {"url": "bad.com"}\n'),
        ([], b"com,ok)/ 20240101000000 ok.com -\n", b"com,bad)/ 20240101000000 bad.com -\n"),
        (["--field", "a.b"], b'{"a": {"b": "ok.com"}}\n', b'{"a": {"b": "bad.com"}}\n'),
        (["--field", "a.b"], b'{"a.b": "ok.com"}\n', b'{"a": ["ok.com"]}\n'),
        (["--field", "u"], b'{"u": "ok.com"}\n', b'{"u": ["ok.com"]}\n'),
        (["--field", "u"], b'{"u": "ok.com"}\n', b'{"u": "ok.com"\n'),
        (["--field", "2"], b"bad.com  ok.com\n", b"ok.com ok.com/private\n"),
        (["--field", "2"], b"a title\tok.com\n", b"ok.com\n"),
        (["--field=2", "--delimiter=,"], b'"a, b",ok.com\n', b'"a,ok.com/",bad.com\n'),
    ],
)
def test_lines_pass_unchanged(sift, options, allowed, other):
    lines = allowed + other + allowed
    assert sift(*options, stdin=lines).stdout_bytes == allowed * 2
    assert sift(*options, "--invert", stdin=lines).stdout_bytes == other


def test_a_cdx_header_names_the_column_and_stays(sift):
    good, bad = b"com,ok)/ 1 - http://ok.com/\n", b"com,bad)/ 1 - http://bad.com/\n"
    assert sift(stdin=CDX_HEADER + bad + good).stdout_bytes == CDX_HEADER + good
    assert sift("-v", stdin=CDX_HEADER + bad + good).stdout_bytes == CDX_HEADER + bad


@pytest.mark.parametrize("codec", [gzip, bz2, lzma])
def test_compressed_input(sift, codec):
    data = codec.compress(b"bad.com\nok.com\n")
    Path("urls").write_bytes(data)
    assert sift("urls", "-", stdin=data).stdout_bytes == b"ok.com\nok.com\n"


def test_only_the_very_last_line_may_lack_a_line_break(sift):
    Path("urls").write_bytes(b"bad.com\nok.com")
    assert sift("urls", "urls").stdout_bytes == b"ok.com\nok.com"


def test_lines_with_no_url_are_counted(sift):
    result = sift("--field", "link", stdin=b'{"url": "ok.com"}\n\n{"url": "ok.com"}\n')
    assert (result.stdout, result.exit_code) == ("", 0)
    assert "Found no URL in 2 lines" in result.stderr


def test_an_overlong_line_is_streamed_as_unreadable(sift, monkeypatch):
    monkeypatch.setattr(streams, "MAX_LINE_BYTES", 100_000)
    long = b"ok.com/" + b"ok.com/" * 200_000
    Path("urls").write_bytes(b"ok.com/1\n" + long + b"\nok.com/2\n" + long)
    assert sift("urls").stdout_bytes == b"ok.com/1\nok.com/2\n"
    assert sift("urls", "-v").stdout_bytes == long + b"\n" + long
    assert max(len(block.data) for block in streams.blocks_of("urls", progress=False)) < 400_000


def test_jobs_keep_the_order(sift, monkeypatch):
    monkeypatch.setattr(streams, "_CHUNK", 100)
    lines = [f"http://{'bad' if n % 3 else 'ok'}.com/{n}\n" for n in range(600)]
    assert sift("--jobs", "2", stdin="".join(lines)).stdout == "".join(lines[::3])


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        (["missing"], None, "missing cannot be read: No such file"),
        ([], gzip.compress(b"ok.com\n")[:-9], "cannot be read"),
        ([], "ok.com\n".encode("utf-16"), "is UTF-16"),
        (["--field", "0"], None, "counts columns from 1"),
        (["--delimiter", ","], None, "a column number in --field"),
    ],
    ids=["missing", "cut off", "UTF-16", "column 0", "lone delimiter"],
)
def test_mistakes(sift, arguments, stdin, message):
    result = sift(*arguments, stdin=stdin)
    assert message in result.stderr
    assert result.exit_code == 2
