"""Time whole processes side by side."""

import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    last_line: str


def run(arguments: Sequence[str], environment: Mapping[str, str] | None = None) -> Run:
    """Run Python with `arguments` in a new process."""
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments],
        env=os.environ | dict(environment or {}),
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    last_line = output.strip().rpartition("\n")[2]
    return Run(time.perf_counter() - started, usage.ru_maxrss / 1024, last_line)


def stop_after(seconds: float) -> None:
    """End this process, a slow peer's, once it has had its time."""

    def stop() -> None:
        print(f"stopped at {seconds} s", flush=True)
        for child in multiprocessing.active_children():
            child.kill()
        os._exit(0)

    timer = threading.Timer(seconds, stop)
    timer.daemon = True
    timer.start()


def side_by_side(job: str, commands: Mapping[str, Sequence[str]], repeats: int = 5) -> None:
    """Print first-ever and median warm times, and each as a multiple of the first command's.

    Each command gets empty caches, then runs in turn with the others. Its last argument is a
    seed, and its last line of output should say whether it converged.
    """
    with tempfile.TemporaryDirectory() as folder:
        caches = {
            name: {
                "ECOBAYES_CACHE": f"{folder}/{i}/ecobayes",
                "NUMBA_CACHE_DIR": f"{folder}/{i}/numba",
                "PYTENSOR_FLAGS": f"base_compiledir={folder}/{i}/pytensor",
            }
            for i, name in enumerate(commands)
        }
        rounds = [
            {name: run([*command, str(seed)], caches[name]) for name, command in commands.items()}
            for seed in range(repeats + 1)
        ]
    warm = {name: statistics.median(r[name].seconds for r in rounds[1:]) for name in commands}
    ours = next(iter(commands))
    print(f"\n{job}")
    for name in commands:
        first = rounds[0][name].seconds
        print(
            f"  {name:<24} first {first:6.1f} s ({first / rounds[0][ours].seconds:4.1f}x)"
            f"  warm {warm[name]:6.1f} s ({warm[name] / warm[ours]:4.1f}x)"
            f"  {max(r[name].megabytes for r in rounds):5.0f} MB"
            f"  {'; '.join(dict.fromkeys(r[name].last_line for r in rounds))}"
        )
