"""Check what goes into a circuit, and put it in the form that plans read."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from qjax._checks import as_real, check_finite
from qjax._numerics import as_working
from qjax.circuits import Circuit

from ._memory import check_fits
from ._words import Subsystems
from .cones._plans import observable_plan, subsystem_cones
from .states._states import States


class Amplitudes(NamedTuple):
    """Given state vectors: (N, 2 * 2**n), real parts first."""

    values: Array


class ConeStates(NamedTuple):
    """Given states in the Pauli basis: (N, 4**width) for each cone of `observable_plan`."""

    values: tuple[Array, ...]


class ConeEstimates(NamedTuple):
    """Shadows in the same form: (N, estimates, 4**width), the first from all the snapshots."""

    values: tuple[Array, ...]


class ChainSites(NamedTuple):
    """Given matrix product states: (N, sites, 2, 2, bond, bond)."""

    values: Array


QuantumRows = Amplitudes | ConeStates | ConeEstimates | ChainSites
Rows = Array | QuantumRows  # each leaf has a row a sample


def check_table(x: Any, n_features: int | None, name: str = "x") -> Any:
    """Rows of finite numbers, left where they are: on the host or on the device."""
    if isinstance(x, States):
        raise ValueError(
            "Quantum data work with the noiseless projected kernel and the fidelity kernel only."
        )
    table = as_real(name, x)
    if table.ndim != 2 or n_features not in (None, table.shape[1]):
        expected = "columns" if n_features is None else n_features
        raise ValueError(f"`{name}` must have shape (rows, {expected}), got {table.shape}.")
    if not len(table):
        raise ValueError(f"`{name}` has no rows.")
    return table


def as_table(x: Any, n_features: int | None, name: str = "x") -> Array:
    table = check_table(x, n_features, name)
    if isinstance(table, np.ndarray) and table.dtype.itemsize > 4:
        with np.errstate(over="ignore"):
            check_finite(name, table := as_working(table))  # a huge double is infinite in float32
    return as_working(table)


def as_amplitudes(circuit: Circuit, states: States) -> Amplitudes:
    _check_takes_states(circuit, states)
    vectors = states.vectors()
    return Amplitudes(jnp.concatenate([vectors.real, vectors.imag], axis=1))


def as_pure_states(circuit: Circuit, states: States) -> Amplitudes | ChainSites:
    """The input of `state_embedding`."""
    _check_takes_states(circuit, states)
    if chain := states.as_chain():
        floats = 16 * len(states) * chain.n_wires * chain.bond**2
        check_fits(floats, f"{len(states)} chains with a bond of {chain.bond}", "Use fewer states.")
        return ChainSites(as_working(chain.padded()))
    if not states.are_vectors:
        raise ValueError(
            "The fidelity kernel needs whole pure states, as vectors or chains. For mixed states "
            "or shadows, use the projected kernel."
        )
    return as_amplitudes(circuit, states)


def as_rows(circuit: Circuit, subsystems: Subsystems, x: Any, name: str = "x") -> Rows:
    """The input of `pauli_expectations`. Quantum data are reduced to their cones here, once."""
    if isinstance(x, Amplitudes | ConeStates | ConeEstimates):
        return x
    if not isinstance(x, States):
        return as_table(x, circuit.n_features, name)
    _check_takes_states(circuit, x)
    widths = [cone.width for cone in subsystem_cones(circuit, subsystems, False)]
    reduced_floats = sum(4**width for width in widths)
    if x.are_vectors and reduced_floats > 8 * (len(circuit.gates) << circuit.n_qubits):
        return as_amplitudes(circuit, x)
    check_fits(
        reduced_floats * (len(x) + 16 * 4 ** max(map(len, subsystems))),
        f"Reducing {len(x)} states to a cone of {max(widths)} qubits",
        "Lower the depth.",
    )
    outputs = observable_plan(circuit, subsystems).outputs
    values = tuple(map(as_working, x.expectations([output.legs for output in outputs])))  # type: ignore[misc]
    return ConeStates(values) if values[0].ndim == 2 else ConeEstimates(values)


def _check_takes_states(circuit: Circuit, states: States) -> None:
    if circuit.n_features:
        raise ValueError(
            "Quantum data need a circuit with no encoding gates, such as "
            "`brickwork(n_qubits, depth, n_features=0)`."
        )
    if states.n_qubits != circuit.n_qubits:
        raise ValueError(
            f"The states have {states.n_qubits} qubits, and the circuit has {circuit.n_qubits}."
        )
