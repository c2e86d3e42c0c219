"""Runs one program and measures it."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import psutil

HERE = Path(__file__).parent
_QUIET = {"DAGSTER_DISABLE_TELEMETRY": "1", "RUNTIME__DLTHUB_TELEMETRY": "false"}
_MB = 2**20


@dataclass(frozen=True)
class Figures:
    wall: float
    cpu: float
    megabytes: float
    said: Mapping[str, Any] = field(default_factory=dict)


def in_turn(programs: Mapping[str, Callable[[], Figures]], repeats: int = 3) -> dict[str, Figures]:
    """The medians of each, by name. They take turns, so that a slow spell of the machine falls on all of them."""
    rounds = [{name: run() for name, run in programs.items()} for _ in range(repeats)]
    return {name: _medians([each[name] for each in rounds]) for name in programs}


def _medians(tries: list[Figures]) -> Figures:
    wall, cpu, megabytes = map(median, zip(*((each.wall, each.cpu, each.megabytes) for each in tries), strict=True))
    return Figures(wall, cpu, megabytes, tries[-1].said)


@cache
def peer_python() -> str:
    """The peers have an environment of their own, so that their pins and ours never meet."""
    python, done = HERE / ".peers" / "bin" / "python", HERE / ".peers" / "installed"
    wanted = (HERE / "peers.txt").read_text()
    if not done.exists() or done.read_text() != wanted:
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", HERE / "peers.txt"], check=True)
        done.write_text(wanted)
    return str(python)


def ours(program: str, *arguments: object, **variables: object) -> Figures:
    return measure([sys.executable, HERE / "programs" / f"{program}.py", *arguments], variables)


def peer(program: str, *arguments: object, **variables: object) -> Figures:
    return measure([peer_python(), HERE / "programs" / f"{program}.py", *arguments], variables)


def gss(*arguments: object, **variables: object) -> Figures:
    return measure([sys.executable, "-m", "gss_assets.cli", *arguments], variables)


def measure(command: list[object], variables: Mapping[str, object]) -> Figures:
    """The whole process and its children. A program that times one part of itself prints that as its last line."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("GSS_", "DAGSTER_"))}
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)
    environment = inherited | _QUIET | {name: str(value) for name, value in variables.items()}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), env=environment, cwd=folder, stdout=output, stderr=output)
        family = _Family(process.pid)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        family.done.set()
        output.seek(0)
        text = output.read()
    if process.returncode:
        sys.exit(f"{command[1]} failed:\n{text[-4000:]}")
    said = next((json.loads(line[7:]) for line in reversed(text.splitlines()) if line.startswith("RESULT ")), {})
    cpu = max(usage.ru_utime + usage.ru_stime, sum(family.cpu.values()))
    return Figures(said.get("wall", wall), said.get("cpu", cpu), family.peak / _MB, said)


class _Family:
    """Samples a process tree. Memory that forked children share is counted once (PSS)."""

    def __init__(self, pid: int) -> None:
        self.peak = 0
        self.cpu: dict[int, float] = {}
        self.done = threading.Event()
        threading.Thread(target=self._watch, args=(psutil.Process(pid),), daemon=True).start()

    def _watch(self, root: psutil.Process) -> None:
        pause = 0.02
        while not self.done.wait(pause):
            with suppress(psutil.Error, OSError, ValueError):
                children = root.children(recursive=True)
                self.peak = max(self.peak, sum(map(self._pss, [root, *children])) if children else _high_water(root))
                pause = 0.5 if children else 0.02

    def _pss(self, process: psutil.Process) -> int:
        with suppress(psutil.Error):
            self.cpu[process.pid] = sum(process.cpu_times()[:2])
            return int(process.memory_full_info().pss)
        return 0


def _high_water(process: psutil.Process) -> int:
    """The kernel's own peak, which no sample can miss. rusage's would include the memory of this parent."""
    _, _, rest = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")
    return int(rest.partition("kB")[0]) * 1024
