import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

import qjax

LAYERS = [
    ["circuits"],
    ["simulator"],
    ["kernels", "qaoa"],
    ["selection", "clustering"],
    ["interop"],
    ["estimators"],
    ["datasets", "tables", "plots"],
    ["analysis"],
    ["cli"],
]
ROW = {package: row for row, packages in enumerate(LAYERS) for package in packages}
ROOT = Path(qjax.__file__).parent


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = path.relative_to(ROOT.parent).parts[: -node.level]
            base = ".".join(parents) + "." if node.level else ""
            yield from (f"{base}{node.module or ''}.{alias.name}" for alias in node.names)


def test_every_package_has_a_layer():
    assert {path.parent.name for path in ROOT.glob("[!_]*/__init__.py")} == set(ROW)


@pytest.mark.parametrize("package", ROW)
def test_a_package_imports_only_from_the_rows_above(package):
    for path in (ROOT / package).rglob("*.py"):
        for module in imported_modules(path):
            top, second, *_ = [*module.split("."), "cli"]  # all of qjax counts as the last row
            assert package == "interop" or not top.startswith(("qiskit", "pennylane")), path
            if top == "qjax" and second != package and not second.startswith("_"):
                assert "._" not in module.replace("._internal.", "."), (
                    f"{path} reaches into {module}"
                )
                assert ROW[second] < ROW[package], f"{path} imports {module}"


@pytest.mark.parametrize("package", sorted(set(ROW) - {"cli", "interop"}))
def test_a_package_exports_only_what_it_lists(package):
    module = getattr(qjax, package)
    names = (name for name in dir(module) if not name.startswith("_"))
    assert {n for n in names if not inspect.ismodule(getattr(module, n))} == set(module.__all__)
    assert not {"NAN_FEATURES", "take_rows", "on_cpu", "check_circuit"} & set(module.__all__)


@pytest.mark.parametrize("package", sorted(set(ROW) - {"cli"}))
def test_public_functions_document_their_arguments(package):
    if package == "interop":
        pytest.importorskip("qiskit_ibm_runtime"), pytest.importorskip("pennylane")
    module = getattr(qjax, package)
    for function in filter(inspect.isfunction, (getattr(module, n) for n in module.__all__)):
        for name, argument in inspect.signature(function).parameters.items():
            assert re.search(rf"\b{name}\b", function.__doc__), (function, name)
            assert argument.annotation not in (Any, "Any") or name == "options", (function, name)


def test_importing_loads_no_extra_and_changes_no_setting():
    script = """
import sys, qjax
assert "jax" not in sys.modules
import jax
before = dict(jax.config.values)
for name in qjax.__all__:
    getattr(qjax, name)
assert {name: jax.config.values[name] for name in before} == before
assert not {"qiskit", "pennylane"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
