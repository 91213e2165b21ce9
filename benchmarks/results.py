"""What a measure yields."""

from typing import NamedTuple


class Figure(NamedTuple):
    group: str
    name: str
    value: float
    unit: str


class Target(NamedTuple):
    name: str
    value: float
    unit: str = "x"
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_met(self):
        return self.value <= self.at_most if self.at_least is None else self.value >= self.at_least


def figures(group, values, unit):
    return [Figure(group, name, value, unit) for name, value in values.items()]
