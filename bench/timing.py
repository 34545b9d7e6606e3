"""Taking times, and printing them."""

import statistics
import time
from contextlib import contextmanager
from pathlib import Path


def timed(action):
    """In milliseconds."""
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def medians(rounds, *timers):
    """The timers take turns, so that each meets the same load."""
    samples = [[timer() for timer in timers] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def race(rounds, measure, *sides):
    """The median of `measure` on each daemon, which is left to come to rest each time."""
    return medians(rounds, *(lambda side=side: (measure(side), side.settle())[0] for side in sides))


@contextmanager
def reporting_stolen_time():
    """A virtual machine's host may give its processors to others, which spoils every time taken meanwhile."""

    def ticks():  # user, nice, system, idle, iowait, irq, softirq and steal
        return [int(count) for count in Path("/proc/stat").read_text().split()[1:9]]

    before = ticks()
    yield
    spent = [end - start for start, end in zip(before, ticks(), strict=True)]
    print(f"The host withheld {spent[-1] / sum(spent):.0%} of the processors' time.", flush=True)


def heading(first, second):
    print(f"\n{'':52}{first:>10}{second:>10}{'ratio':>13}   goal")


def report(title, first, second, unit, goal="", is_met=None):
    ratio = f"{first / second:8.2f}x" if second else " " * 9
    verdict = {None: "", True: "met", False: "MISSED"}[is_met]
    print(f"{title:52}{first:10.3f}{second:10.3f} {unit:3}{ratio}   {goal:20}{verdict}".rstrip(), flush=True)
