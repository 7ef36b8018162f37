"""Times by the host's clock, which is the one that all the frameworks share."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_WARM_UP_SECONDS = 0.03
"""Long enough for an idle GPU to raise its clock."""


@dataclass
class Job:
    """Work on data that is already on the device."""

    start: Callable[[], Any]
    wait: Callable[[Any], Any]
    """Takes what `start` gave."""
    to_host: Callable[[Any], Any]

    def seconds(self, calls: int = 1) -> float:
        """The time for each of so many calls in a row, with one wait after the last."""
        began = time.perf_counter()
        for _ in range(calls - 1):
            self.start()
        self.wait(self.start())
        return (time.perf_counter() - began) / calls

    def median_seconds(self, repeats: int, calls: int = 1) -> float:
        """The median, after a first run that compiles and a warm-up."""
        self.seconds()
        warm = time.perf_counter() + _WARM_UP_SECONDS
        while time.perf_counter() < warm:
            self.seconds()
        return statistics.median(self.seconds(calls) for _ in range(repeats))
