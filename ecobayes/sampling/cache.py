"""Keep compiled code between processes, once for each model structure."""

import contextlib
import functools
import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ecobayes.files import cache_folder, replacing
from ecobayes.sampling import progress
from ecobayes.sampling.native import loading

LIBRARIES = ("pymc", "pytensor", "numba", "llvmlite", "numpy", "scipy")
ROOT = Path(__file__).parents[2]
IMPORT = re.compile(r"^from (ecobayes[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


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
def _fingerprint(graph: str) -> str:
    """All that could change a graph's machine code, apart from its structure."""
    sources = _sources(graph, {})
    for module in ("graph", "compiled", "native.callbacks"):
        _sources(f"ecobayes.sampling.{module}", sources)
    return repr((sources, sys.version, loading.processor(), [version(name) for name in LIBRARIES]))


def cached(graph: str, signature: str, build: Callable[[], Any]) -> Any:
    """What `build` returned before, unless that entry is missing or damaged."""
    key = hashlib.sha256((_fingerprint(graph) + signature).encode()).hexdigest()
    path = cache_folder() / "compiled" / key
    with contextlib.suppress(OSError):
        entry = path.read_bytes()
        if entry[:32] == hashlib.sha256(entry[32:]).digest():
            return pickle.loads(entry[32:])
    progress.say("Compiling this kind of model. Later fits will start at once.")
    payload = pickle.dumps(build())
    # A full or read-only cache costs time, and nothing else.
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(path) as temporary:
            temporary.chmod(0o600)
            temporary.write_bytes(hashlib.sha256(payload).digest() + payload)
    return pickle.loads(payload)
