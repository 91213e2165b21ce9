"""The ways that files change. Each look is one interval, and rules are checked after each."""

import gc
import os
import sys
import tracemalloc
from pathlib import Path

import psutil
import pytest

from scrapy_url_is_in import Policy, RuleError
from scrapy_url_is_in.loading import build, watch
from scrapy_url_is_in.loading.cache import Cache
from scrapy_url_is_in.loading.load import load
from scrapy_url_is_in.sources import parse_sources

MANY = "".join(f"host{number}.test\n" for number in range(200))
LARGE = MANY * 30


class Watched:
    def __init__(self, path, role="deny", always_banned=()):
        [source] = parse_sources(role, path)
        self.ruleset = load(source, Cache())
        self._watch = watch.LocalWatch(source, Cache(), self.ruleset, 1)
        self._always_banned = always_banned
        self.errors = []

    def look(self, times=2):
        for _ in range(times):
            try:
                self.ruleset = self._watch.look(self.ruleset) or self.ruleset
            except RuleError as error:
                self.errors.append(str(error))
            assert not any(map(self.policy.allows, self._always_banned))
        return self.banned

    @property
    def policy(self):
        return Policy([self.ruleset])

    @property
    def banned(self):
        return "".join(name for name in "abcd" if not self.policy.allows(f"http://{name}.test/"))


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lists").mkdir()
    Path("lists/1.txt").write_text("a.test\nb.test\n")
    return Path("lists/1.txt")


def test_a_save_in_place(path):
    watched = Watched(path, always_banned=["a.test"])
    with path.open("w") as file:
        assert watched.look() == "ab"
        file.write("c.test\na.test\n")
    assert watched.look(1) == "ab"
    assert watched.look(1) == "ac"
    assert watched.ruleset.held == ()


def test_a_slow_copy(path):
    path.write_text(f"{MANY}a.test\n")
    watched = Watched(path, always_banned=["a.test", "host199.test"])
    text = f"b.test\n{MANY}a.test\n"
    with path.open("w") as file:
        for start in range(0, len(text), 100):
            file.write(text[start : start + 100])
            file.flush()
            watched.look(1)
    assert watched.look() == "ab"
    assert watched.ruleset.held == ()


def test_a_copy_that_stalls_in_mid_line(path):
    path.write_text(f"{MANY}a.test\n")
    watched = Watched(path, always_banned=["a.test"])
    path.write_text(MANY[:-30])
    watched.look()
    assert watched.ruleset.losses == ("lists/1.txt no longer ends in a line break",)


def test_an_atomic_rename(path):
    watched = Watched(path, always_banned=["a.test"])
    Path("new").write_text("a.test\nc.test\n")
    os.utime("new", ns=(0, path.stat().st_mtime_ns))
    Path("new").replace(path)
    assert watched.look() == "ac"


@pytest.mark.parametrize("source", ["map", "map/deny.txt"])
def test_a_swapped_link_as_in_a_config_map(path, source):
    for version, text in {"..v1": "a.test\nb.test\n", "..v2": "a.test\nc.test\n"}.items():
        Path("map", version).mkdir(parents=True)
        Path("map", version, "deny.txt").write_text(text)
    Path("map/..data").symlink_to("..v1")
    Path("map/deny.txt").symlink_to("..data/deny.txt")
    watched = Watched(source, always_banned=["a.test"])
    Path("map/..next").symlink_to("..v2")
    Path("map/..next").replace("map/..data")
    assert watched.look() == "ac"


def test_a_deleted_file(path):
    watched = Watched(path, always_banned=["a.test"])
    path.unlink()
    assert watched.look(9) == "ab"
    assert len(watched.errors) == 1
    path.write_text("a.test\n")
    assert watched.look() == "a"


@pytest.mark.parametrize("source", ["lists", "lists/*.txt"])
def test_files_come_and_go_in_a_folder(path, source):
    watched = Watched(source, always_banned=["a.test"])
    Path("lists/2.txt").write_text("c.test\n")
    assert watched.look() == "abc"
    path.rename("lists/3.txt")
    assert (watched.look(), watched.ruleset.held) == ("abc", ())
    Path("lists/3.txt").unlink()
    Path("lists/2.txt").write_text("d.test\n")
    assert watched.look() == "abd"
    assert watched.ruleset.losses == ("lists/3.txt is gone",)


@pytest.mark.parametrize("role", ["deny", "rules"])
def test_a_list_that_lost_half_is_held_and_its_new_bans_apply(path, role):
    path.write_text(f"a.test\n{MANY}")
    watched = Watched(path, role, always_banned=["a.test"])
    path.write_text("a.test ALLOWED\nb.test\n")
    assert watched.look() == "ab"
    assert watched.ruleset.losses == ("lists/1.txt went from 201 rules to 2",)
    path.write_text("")
    assert watched.look() == "ab"
    path.write_text(f"a.test\nc.test\n{MANY}")
    assert (watched.look(), watched.ruleset.held) == ("ac", ())


def test_a_scope_may_shrink_but_not_lose_its_exceptions(path):
    path.write_text(f"{MANY}a.test\nb.test\n")
    watched = Watched(path, "allow")
    path.write_text("a.test\n")
    assert watched.look() == "bcd"
    path.write_text(f".test\n{MANY}d.test DISALLOWED\n")
    assert watched.look() == "d"
    path.write_text(".test\n")
    assert watched.look() == "d"
    assert "may have grown by accident" in watched.errors[0]


def test_a_list_that_never_settles_still_adds_its_bans(path):
    watched = Watched(path, always_banned=["a.test", "b.test"])
    for number in range(20):
        path.write_text("c.test\n" * (number + 1))
        watched.look(1)
    assert (watched.banned, len(watched.ruleset.held)) == ("abc", 1)


def test_a_large_list_is_compiled_in_another_process(path, monkeypatch):
    watched = Watched(path)
    monkeypatch.setattr(build, "Compiler", None)
    path.write_text(f"{LARGE}c.test\n")
    assert watched.look() == "c"
    path.write_text(f"{LARGE}d.test DISALOWED\n")
    assert watched.look() == "c"
    assert "1.txt:6001" in watched.errors[0]
    monkeypatch.setattr("scrapy_url_is_in.loading.worker._COMMAND", "raise MemoryError")
    path.write_text(f"{LARGE}d.test\n")
    assert watched.look() == "c"
    assert "MemoryError" in watched.errors[1]


@pytest.mark.parametrize("small_bytes", [build.SMALL_BYTES, -1], ids=["memory", "compiled"])
def test_a_thousand_reloads_leave_nothing_behind(path, monkeypatch, cache_dir, small_bytes):
    monkeypatch.setattr(build, "SMALL_BYTES", small_bytes)
    monkeypatch.setattr(watch, "compile_in_subprocess", build.compile_files)
    watched, process = Watched(path), psutil.Process()

    def reload(times):
        for number in range(times):
            path.write_text(f"a.test\nhost{number}{'x' * (number % 2)}.test\n")
            watched.look()
        gc.collect()
        # Python keeps up to 4,096 attribute names that open() and others made on the way.
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()

    def open_and_stored():
        mapped = [area for area in process.memory_maps() if str(cache_dir) in area.path]
        return process.num_fds(), len(mapped), len(list(cache_dir.glob("*/*")))

    reload(800)
    before = open_and_stored()
    tracemalloc.start()
    try:
        reload(200)
        kept = tracemalloc.take_snapshot().statistics("lineno")
    finally:
        tracemalloc.stop()
    assert not watched.policy.allows("host199x.test")
    assert all(now <= then for now, then in zip(open_and_stored(), before, strict=True))
    assert sum(line.size for line in kept) < 100_000, kept[:5]


@pytest.mark.parametrize(
    "text", ["a.test\nb.te", "Forbidden\n", "curl: (6) no host lists.test\n", "c.test ALLOWED\n"]
)
def test_what_is_left_of_a_small_list_after_an_accident_lifts_no_ban(path, text):
    watched = Watched(path, always_banned=["a.test", "b.test"])
    path.write_text(text)
    watched.look()
    assert len(watched.ruleset.losses) == 1


def test_a_scope_cut_in_mid_line_does_not_open_a_site(path):
    path.write_text("a.test\nb.test/docs\n")
    watched = Watched(path, "allow", always_banned=["b.test"])
    path.write_text("a.test\nb.test")
    watched.look()
    assert "line break" in watched.errors[0]


def test_a_busy_list_that_is_caught_empty_keeps_the_bans_it_added(path):
    watched = Watched(path)
    for number in range(1, 13):
        path.write_text("c.test\n" * (number % 12))
        watched.look(1)
    assert watched.banned == "abc"


def test_a_module_in_the_working_folder_does_not_break_the_compiler(path, monkeypatch):
    watched = Watched(path)
    Path("pickle.py").write_text("raise SystemExit(9)")
    monkeypatch.syspath_prepend(Path.cwd())
    path.write_text(f"{LARGE}c.test\n")
    assert watched.look() == "c"


def test_a_stray_line_does_not_hold_up_later_takedowns(path):
    watched = Watched(path, always_banned=["a.test", "b.test"])
    path.write_text("a.test\nlegal@owner.test\nc.test\n")
    assert watched.look() == "abc"
    assert "over 5%" in watched.ruleset.losses[0]
    path.write_text("a.test\nb.test\nd.test\n")
    assert (watched.look(), watched.ruleset.losses) == ("abd", ())


def test_an_append_that_runs_into_the_last_line(path):
    path.write_text("a.test\nb.test")
    watched = Watched(path, always_banned=["a.test", "b.test"])
    for host, banned in [("c.test", "ab"), ("d.test", "abd")]:
        with path.open("a") as file:
            file.write(f"{host}\n")
        assert watched.look() == banned
        assert "1.txt:2: c.test has run into" in watched.ruleset.losses[0]
    path.write_text("a.test\nb.test\nc.test\n")
    assert (watched.look(), watched.ruleset.losses) == ("abc", ())
