"""The bytes that devices exchange in one step, read from the compiled program.

On a CPU, run it with `JAX_NUM_CPU_DEVICES=4`.
"""

import math
import re
import sys
from functools import partial

import jax
import pandas as pd

import qjax
from benchmarks.harness import Options, Tables
from benchmarks.steps import problem

COLLECTIVE = re.compile(
    r"= (.*?) (?:all-reduce|all-gather|all-to-all|collective-permute)(?:-done)?\("
)


def exchanged_bytes(n_qubits: int, n_rows: int) -> int:
    kernel = qjax.ProjectedKernel(qjax.brickwork(n_qubits, 2))
    step = jax.jit(jax.value_and_grad(partial(qjax.alignment, kernel, devices="all")))
    results = " ".join(COLLECTIVE.findall(step.lower(*problem(kernel, n_rows)).compile().as_text()))
    shapes = re.findall(r"\w32\[([\d,]*)\]", results)
    return 4 * sum(math.prod(map(int, filter(None, shape.split(",")))) for shape in shapes)


def run(options: Options) -> Tables:
    if jax.device_count() == 1:
        print("Skipping sharding: JAX has one device.", file=sys.stderr)
        return
    sizes = [(8, 1001), (8, 10_001), (100, 10_001)][: 1 if options.quick else None]
    rows = [(*size, exchanged_bytes(*size)) for size in sizes]
    title = f"PQK step at depth 2 on {jax.device_count()} devices"
    yield title, pd.DataFrame(rows, columns=["qubits", "rows", "bytes"])
