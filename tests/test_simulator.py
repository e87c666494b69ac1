import jax
import numpy as np
import pytest

import qjax
from qjax import Circuit, Gate, brickwork, column, parameter
from qjax.circuits import GATES
from qjax.circuits._internal import pauli_matrix
from qjax.simulator.cones._plans import expectation_plan
from tests import oracle

CIRCUITS = {
    "one qubit": brickwork(1, 2),
    "two qubits": brickwork(2, 3),
    "odd": brickwork(7, 3),
    "wrapping": brickwork(8, 2, block="heisenberg"),
    "filled ring": brickwork(4, 4, block="cx"),
    "packed chain": brickwork(4, 2, n_features=11, ring=False, block="rzz"),
    "no gates": brickwork(3, 0),
    **{f"random {n}": oracle.random_circuit(n, n, 30) for n in (2, 5, 9)},
}


@pytest.mark.parametrize("name", CIRCUITS)
@pytest.mark.parametrize(("x64", "tolerance"), [(False, 1e-5), (True, 1e-10)])
def test_states_and_reduced_states_equal_pennylane(name, x64, tolerance):
    circuit = CIRCUITS[name]
    params, x = oracle.inputs(circuit, 1 if x64 else 5)
    expected = oracle.states(circuit, params, x)
    wires = (2, 0) if circuit.n_qubits > 2 else (0,)
    with jax.enable_x64(x64):
        states = qjax.statevector(circuit, params, x)
        reduced = qjax.reduced_states(circuit, params, x, wires)
    np.testing.assert_allclose(states, expected, atol=tolerance, rtol=0)
    np.testing.assert_allclose(reduced, oracle.reduced(expected, wires), atol=tolerance, rtol=0)


def test_every_gate_in_narrow_cones():
    """Each gate gets a pair of its own."""
    spread = [Gate("ry", 0, 0.4), Gate("rx", 1, column(1)), Gate("cx", (0, 1)), Gate("t", 0)]
    pairs = [
        Circuit(2, [*spread, Gate(name, (1, 0)[: kind.n_wires], angle)])
        for name, kind in GATES.items()
        for angle in ([column(0), 0.7] if kind.generator else [None])
    ]
    wide = Circuit(2 * len(pairs))
    for index, pair in enumerate(pairs):
        wide = wide.then(pair, (2 * index, 2 * index + 1))
    params, x = oracle.inputs(wide, 3)
    plan = expectation_plan(wide, qjax.ProjectedKernel(wide).subsystems, False)
    features = np.asarray(jax.jit(plan.run)(params, x)).reshape(3, len(pairs), 2, 4)
    paulis = np.array([pauli_matrix(letter) for letter in "IXYZ"])
    for index, pair in enumerate(pairs):
        expected = oracle.states(pair, params, x)
        for wire in (0, 1):
            words = np.einsum("pab,nba->np", paulis, oracle.reduced(expected, [wire])).real
            np.testing.assert_allclose(features[:, index, wire], words, atol=1e-5)
    chain = Circuit(2, [gate for pair in pairs for gate in pair.gates[-2:]], 2)
    expected = oracle.states(chain, params, x)
    np.testing.assert_allclose(qjax.statevector(chain, params, x), expected, atol=1e-5)


def test_many_rows_equal_pennylane():
    circuit = CIRCUITS["random 5"]
    params, x = oracle.inputs(circuit, 20_000)
    expected = oracle.states(circuit, params, x)
    np.testing.assert_allclose(qjax.statevector(circuit, params, x), expected, atol=1e-5)


def test_a_long_run_of_gates_on_one_pair():
    circuit = oracle.random_circuit(0, 2, 120, n_features=0)
    params, x = oracle.inputs(circuit, 1)
    expected = oracle.states(circuit, params, x)
    np.testing.assert_allclose(qjax.statevector(circuit, params, x), expected, atol=1e-5)


def test_statevector_gradient(float64):
    circuit = CIRCUITS["random 5"]
    probe = np.random.default_rng(0).normal(size=(32, 2)) @ [1, 1j]
    oracle.assert_gradient(
        lambda point: (qjax.statevector(circuit, *point) @ probe).real.sum(),
        oracle.inputs(circuit, 2),
    )


@pytest.mark.parametrize(("depth", "wires"), [(4, (5,)), (5, (4, 5))])
def test_deep_cones_whose_tensors_are_linked(depth, wires, float64):
    circuit = brickwork(10, depth, ring=False)
    plan = expectation_plan(circuit, (wires,), False)
    assert max(batch.entries for batch in plan.batches) == 4**4
    params, x = oracle.inputs(circuit, 2)
    expected = oracle.pauli_words(oracle.states(circuit, params, x), [wires])
    np.testing.assert_allclose(jax.jit(plan.run)(params, x), expected, atol=1e-10)
    if depth == 5:
        oracle.assert_gradient(lambda point: plan.run(point, x)[:, 1].sum(), params)


def test_the_plan_does_not_grow_with_the_qubits():
    narrow, wide = (qjax.ProjectedKernel(brickwork(n, 3)).route(100) for n in (20, 200))
    assert len(narrow.batches) == len(wide.batches)


def test_a_register_too_wide_is_refused():
    circuit = brickwork(48, 2)
    with pytest.raises(ValueError, match=r"48 qubits is too large"):
        qjax.statevector(circuit, *oracle.inputs(circuit, 2))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"angles": [0.0, 1.0]}, r"shape \(1,\)"),
        ({"angles": [np.nan]}, "NaN"),
        ([0.0], "must be a dict"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises((TypeError, ValueError), match=message):
        qjax.statevector(Circuit(1, [Gate("rx", 0, parameter(0))]), params, np.zeros((1, 0)))
