"""Imports run one way, counting those inside functions and those for type checkers."""

import ast
import graphlib
from pathlib import Path

ROOT = Path(__file__).parents[1]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for path in ROOT.glob("ecobayes/**/[!_]*.py")
}
MODELS = {path.parent.name for path in ROOT.glob("ecobayes/models/*/builder.py")}


def imports(module):
    found = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            found |= {node.module, *(f"{node.module}.{name.name}" for name in node.names)}
        elif isinstance(node, ast.Import):
            found |= {name.name for name in node.names}
    return found & MODULES.keys()


def test_no_circle_of_imports():
    order = graphlib.TopologicalSorter({module: imports(module) for module in MODULES})
    assert set(order.static_order()) == set(MODULES)


def test_only_its_own_folder_imports_a_model():
    def model(module):
        parts = module.split(".")
        return parts[2] if parts[1] == "models" and parts[2] in MODELS else None

    crossing = [
        (module, other)
        for module in MODULES.keys() - {"ecobayes.simulate"}
        for other in imports(module)
        if model(other) not in (None, model(module))
    ]
    assert crossing == []
