"""Timing two ways of doing the same work."""

import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

LONG = 3  # seconds; beyond it, two runs are enough


class Race(NamedTuple):
    path: str
    size: str
    target: float
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    agree: Callable[[Any, Any], bool]  #: given our result and a peer's


def best_time(work: Callable[[], Any], budget: float = 0.5) -> tuple[float, Any]:
    """The fastest of the runs that fit in the budget, and the result."""
    time.sleep(0.3)  # lets the other side's worker threads stop spinning
    times: list[float] = []
    while (
        len(times) < (3 if sum(times) < LONG else 2) or sum(times[1:]) < budget
    ):  # the first run may compile
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def run(race: Race) -> dict[str, Any]:
    ours, result = best_time(race.ours)
    peers = {}
    for name, work in race.peers.items():
        peers[name], theirs = best_time(work)
        if not race.agree(result, theirs):
            raise AssertionError(f"{race.path}, {race.size}: hamnet and {name} disagree")
    peer = min(peers, key=peers.__getitem__)
    return {
        "path": race.path,
        "size": race.size,
        "peer": peer,
        "hamnet ms": float(f"{1000 * ours:.3g}"),
        "peer ms": float(f"{1000 * peers[peer]:.3g}"),
        "ratio": round(peers[peer] / ours, 1),
        "target": race.target,
    }


def peak_megabytes() -> int:
    """Linux only: getrusage would report the parent process's peak if that was higher."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) // 1000
