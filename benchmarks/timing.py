"""Time whole processes."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float  # of the largest process
    output: str | None  # None if an alarm stopped it


def run(
    command: Sequence[object], environment: Mapping[str, str] | None = None, alarm: int = 0
) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            env=os.environ | dict(environment or {}),
            stdout=output,
            stderr=log,
            start_new_session=True,
            preexec_fn=lambda: signal.alarm(alarm),
        )
        try:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
        finally:
            with contextlib.suppress(ProcessLookupError):  # a stopped peer leaves its chains
                os.killpg(process.pid, signal.SIGKILL)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        log.seek(0)
        if process.returncode not in (0, -signal.SIGALRM):
            raise RuntimeError(f"{command} failed:\n{log.read()}")
        return Run(seconds, usage.ru_maxrss / 1024, None if status else output.read().strip())
