"""QAOA shots from a backend, through the SWAP network on its best line."""

from itertools import count
from typing import Any

import jax
import numpy as np
from jax import Array

from qjax import qaoa
from qjax._checks import check_count

from ._device import Cost, Device
from ._qaoa_circuits import qaoa_to_qiskit


def qaoa_sampler(backend: Any, *, key: Array | None = None) -> qaoa.Sampler:
    """A sampler for `qjax.clustering`, on a `Device`, a backend or a name. `key` seeds a fake."""
    device, calls = Device.of(backend), count()

    def sample(problem: qaoa.Problem, gammas: Any, betas: Any, shots: int) -> np.ndarray:
        call_key = None if key is None else jax.random.fold_in(key, next(calls))
        circuit = qaoa_to_qiskit(problem, gammas, betas)
        return device.sample(circuit, shots, on_line=True, key=call_key)[0]

    return sample


def qaoa_cost(backend: Any, n_qubits: int, *, depth: int, shots: int, rounds: int = 1) -> Cost:
    """The most that `rounds` calls of `qaoa_sampler` submit. Raises if the device is too small."""
    complete = qaoa.Ising(np.ones((check_count("n_qubits", n_qubits),) * 2))
    angles = np.ones(check_count("depth", depth))
    one = Device.of(backend).cost(qaoa_to_qiskit(complete, angles, angles), shots, on_line=True)
    return Cost(
        check_count("rounds", rounds, 0) * one.jobs, rounds, rounds * shots, one.two_qubit_gates
    )
