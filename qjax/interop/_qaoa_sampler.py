"""QAOA shots from a backend."""

from functools import partial
from itertools import count
from typing import NamedTuple

import jax
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from qjax import qaoa
from qjax._checks import check_count

from ._cost import Cost
from ._device import Backend, Device
from ._line import longest_line
from ._qaoa_circuits import fits_network, is_complete, network_cnots, qaoa_to_qiskit

# The network's CNOTs grow as the square of the qubits; docs/hardware.md measures what noise then
# leaves of QAOA's gain. Error rates play no part: a new calibration would change the circuits, and
# an interrupted run would not find the jobs that it has paid for.
_MOST_QUBITS, _DEPTH = 8, 1


class QaoaDefaults(NamedTuple):
    n_qubits: int
    depth: int


def qaoa_defaults(backend: Backend) -> QaoaDefaults:
    """The size of a fully coupled QAOA problem that suits a noisy backend.

    Args:
        backend: a `Device`, a Qiskit backend or a name.

    Returns:
        `(n_qubits, depth)`: one layer, on 8 qubits or on the device's longest line if it is less.
    """
    device = Device.of(backend)
    most = int(min(_MOST_QUBITS, device.n_qubits))
    return QaoaDefaults(longest_line(device.backend.target, most), _DEPTH)


def qaoa_sampler(
    backend: Backend, *, key: Array | None = None, mixer: qaoa.Mixer | None = None
) -> qaoa.Sampler:
    """A sampler that draws QAOA's shots on a backend.

    A fully coupled problem runs through the SWAP network on the device's best line. Any other
    runs on its own terms, as Qiskit routes them, unless the network takes fewer two-qubit gates.

    Args:
        backend: a `Device`, a Qiskit backend or a name.
        key: seeds a local backend.
        mixer: the start state and mixer; by default |+> and ΣX.

    Returns:
        `sampler(problem, gammas, betas, shots)`, which gives (shots, variables) bits.
    """
    device, calls = Device.of(backend), count()

    def sample(
        problem: qaoa.Problem, gammas: ArrayLike, betas: ArrayLike, shots: int
    ) -> np.ndarray:
        call_key = None if key is None else jax.random.fold_in(key, next(calls))
        export = partial(qaoa_to_qiskit, problem, gammas, betas, mixer=mixer)
        circuit = export()
        network = fits_network(problem, mixer) and is_complete(problem)
        if fits_network(problem, mixer) and not network:
            size, routed = problem.n_qubits, device.cost(circuit, shots).two_qubit_gates
            cheaper = network_cnots(size, np.size(gammas)) < routed
            if network := cheaper and longest_line(device.backend.target, size) == size:
                circuit = export(swap_network=True)
        return device.sample(circuit, shots, on_line=network, key=call_key)[0]

    return sample


def qaoa_cost(backend: Backend, n_qubits: int, *, depth: int, shots: int, rounds: int = 1) -> Cost:
    """The most that some calls of `qaoa_sampler` submit. Raises if the device is too small.

    Args:
        backend: a `Device`, a Qiskit backend or a name.
        n_qubits, depth: the variables of a fully coupled problem, and the layers.
        shots, rounds: the shots in each call, and the calls.

    Returns:
        The `Cost` of all the calls.
    """
    complete = qaoa.Ising(np.triu(np.ones((check_count("n_qubits", n_qubits),) * 2), 1))
    angles = np.ones(check_count("depth", depth))
    one = Device.of(backend).cost(qaoa_to_qiskit(complete, angles, angles), shots, on_line=True)
    return Cost(
        check_count("rounds", rounds, 0) * one.jobs, rounds, rounds * shots, one.two_qubit_gates
    )
