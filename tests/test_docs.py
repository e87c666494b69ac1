"""Every Python example in the README and the docs, and the commands' page, run in order."""

import re
import shlex
from contextlib import nullcontext
from pathlib import Path

import pytest

from qjax.cli import main

ROOT = Path(__file__).parent.parent
NEEDS = {"hardware.md": ["qiskit_ibm_runtime"], "interop.md": ["qiskit", "pennylane"]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


PAGES = [p for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if blocks(p, "python")]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QJAX_JOURNAL", str(tmp_path))
    monkeypatch.setattr("qjax.cli._main.kept_compiled_code", nullcontext)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_examples_print_what_their_comments_say(page, capsys):
    for module in NEEDS.get(page.name, []):
        pytest.importorskip(module)
    code = "\n".join(blocks(page, "python"))
    exec(compile(code, page.name, "exec"), {})
    printed = capsys.readouterr().out.splitlines()
    for promised in re.findall(r"^print\(.*\)  # (\d+$|\[.*?\]|\(.*?\))", code, re.M):
        assert promised in printed


def test_command_examples():
    (block,) = blocks(ROOT / "docs" / "commands.md", "sh")
    assert [main(shlex.split(line)[1:]) for line in block.splitlines()] == [0, 0, 0]
