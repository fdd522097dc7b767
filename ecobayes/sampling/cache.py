"""Keep compiled code between processes, once for each model structure."""

import contextlib
import functools
import hashlib
import pickle
import re
import sys
import threading
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ecobayes.files import cache_folder, replacing
from ecobayes.sampling import progress
from ecobayes.sampling.memory import uncollected
from ecobayes.sampling.native import loading
from ecobayes.sampling.target import CompileError

LIBRARIES = ("pymc", "pytensor", "numba", "llvmlite", "numpy", "scipy", "nutpie")
ROOT = Path(__file__).parents[2]
IMPORT = re.compile(r"^from (ecobayes[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)

type Build = Callable[[], tuple[list[Any], Any]]  # portable callbacks, and details that pickle
# Takes their addresses, the details, and whether they are new. Returns whether to keep new ones.
type Attach = Callable[[Sequence[int], Any, bool], bool]

_loaded: dict[tuple[str, str], Any] = {}
_lock = threading.Lock()


def _sources(module: str, found: dict[str, str]) -> dict[str, str]:
    """The text of one of our modules, and of all that it imports at its top."""
    path = ROOT / f"{module.replace('.', '/')}.py"
    if module not in found and path.is_file():
        found[module] = path.read_text(encoding="utf-8")
        for parent, names in IMPORT.findall(found[module]):
            for name in (parent, *(f"{parent}.{name}" for name in re.findall(r"\w+", names))):
                _sources(name, found)
    return found


@functools.cache
def _fingerprint(module: str) -> str:
    """All that could change a module's machine code, apart from its structure."""
    sources = _sources(module, {})
    for shared in ("likelihood", "native.graphs"):
        _sources(f"ecobayes.sampling.{shared}", sources)
    return repr((sources, sys.version, loading.processor(), [version(name) for name in LIBRARIES]))


def load(module: str, signature: str, build: Build, attach: Attach) -> None:
    """Hand `attach` the callbacks that `build` compiles: from this process, the disk, or anew."""
    with _lock, uncollected():
        try:
            if loaded := _loaded.get((module, signature)):
                attach(loaded[0], loaded[1], False)
                return
            key = hashlib.sha256((_fingerprint(module) + signature).encode()).hexdigest()
            path = cache_folder() / "compiled" / key
            if new := (payload := read(path)) is None:
                progress.say("Compiling this kind of model. Later fits will start at once.")
                payload = pickle.dumps(build())
            callbacks, details = pickle.loads(payload)
            addresses, owners = zip(*map(loading.load, callbacks), strict=True)
            if attach(addresses, details, new):
                write(path, payload)
            _loaded[module, signature] = addresses, details, owners
        except CompileError, MemoryError:
            raise
        except Exception as error:  # PyTensor, numba and LLVM fail under many types
            cause = f"{type(error).__name__}: {str(error).strip()[:200]}"
            raise CompileError(f"The model could not be compiled or loaded ({cause}).") from error


def read(path: Path) -> bytes | None:
    """An entry, unless it is missing or damaged."""
    with contextlib.suppress(OSError):
        entry = path.read_bytes()
        if entry[:32] == hashlib.sha256(entry[32:]).digest():
            return entry[32:]
    return None


def write(path: Path, payload: bytes) -> None:
    # A full or read-only cache costs time, and nothing else.
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(path) as temporary:
            temporary.chmod(0o600)
            temporary.write_bytes(hashlib.sha256(payload).digest() + payload)
