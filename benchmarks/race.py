"""Time look-ups in turns, so that a machine whose speed drifts treats all contenders alike."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from benchmarks import verdicts
from benchmarks.contenders import Contender
from benchmarks.processes import Bench, Process


class Entrant(NamedTuple):
    contender: Callable[[], Contender]
    urls: Path
    expected: list[bool | None]


def race(entrants, rounds):
    """Check the verdicts of each named `Entrant`, and return its best microseconds for a URL."""
    with ExitStack() as stack:
        processes = {}
        for name, (contender, urls, expected) in entrants.items():
            process = processes[name] = stack.enter_context(Process(contender, urls))
            process.run(Bench.load)
            verdicts.check(name, urls, process.run(Bench.verdicts), expected)
        times = [
            {name: process.run(Bench.look_up) for name, process in processes.items()}
            for _ in range(rounds)
        ]
    return best(times)


def best(rounds):
    return {name: min(one[name] for one in rounds) for name in rounds[0]}
