"""Lets a program time one part of itself. Standard library only, since both environments import it."""

import gc
import json
import time
from collections.abc import Callable
from typing import Any


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[Any, dict[str, float]]:
    tries = []
    for _ in range(repeats):
        result = None
        gc.collect()
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        tries.append({"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu})
    return result, min(tries, key=lambda figures: figures["wall"])


def say(**facts: Any) -> None:
    print("RESULT", json.dumps(facts))
