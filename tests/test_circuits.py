import pickle

import jax
import numpy as np
import pytest

import qjax
from qjax import Circuit, Gate, brickwork, column, light_cone, parameter
from qjax.circuits._internal import subcircuit
from tests import oracle


def pairs(circuit):
    return [gate.wires for gate in circuit.gates if len(gate.wires) == 2]


def test_brickwork_pairs():
    assert pairs(brickwork(4, 2)) == [(0, 1), (2, 3), (1, 2), (3, 0)]
    assert pairs(brickwork(4, 2, ring=False)) == [(0, 1), (2, 3), (1, 2)]
    assert pairs(brickwork(5, 2)) == [(0, 1), (2, 3), (1, 2), (3, 4)]


def test_columns_repeat_or_pack():
    def encodings(circuit):
        return [
            (g.name, *g.wires, *g.indices("column")) for g in circuit.gates if g.indices("column")
        ]

    assert encodings(brickwork(3, 1, n_features=2)) == [("ry", 0, 0), ("ry", 1, 1), ("ry", 2, 0)]
    assert encodings(brickwork(2, 1, n_features=3)) == [("ry", 0, 0), ("ry", 1, 1), ("rz", 0, 2)]


def test_each_use_of_a_block_has_its_own_parameters():
    block = Circuit(2, [Gate("rxx", (0, 1), parameter(0)), Gate("ry", 1, parameter(0))])
    circuit = brickwork(4, 1, n_features=0, block=block)
    assert [gate.indices("parameter") for gate in circuit.gates] == [[0], [0], [1], [1]]


def test_diagonal_gates_widen_a_cone_by_neighbours_only():
    layer = [Gate("h", q) for q in range(9)]
    layer += [Gate("rzz", (q, q + 1), column(q) * column(q + 1)) for q in range(8)]
    assert list(light_cone(Circuit(9, layer), 4)) == [3, 4, 5]
    assert light_cone(Circuit(9, layer * 2), 4).qubits == (2, 3, 4, 5, 6)


@pytest.mark.parametrize("seed", range(25))
def test_a_cone_gives_the_whole_registers_reduced_state(seed):
    circuit = oracle.random_circuit(seed, 6, 25)
    params, x = oracle.inputs(circuit, 2)
    for wire in (0, 3):
        part = subcircuit(circuit, [light_cone(circuit, wire)])
        small = oracle.states(part.circuit, part.take(params), x[:, part.columns])
        np.testing.assert_allclose(
            oracle.reduced(small, [part.qubits.index(wire)]),
            oracle.reduced(oracle.states(circuit, params, x), [wire]),
            atol=1e-12,
        )


def test_circuits_and_kernels_are_leafless_values():
    kernel = qjax.FisherKernel(brickwork(4, 2))
    copy = pickle.loads(pickle.dumps(kernel))
    assert copy == kernel and hash(copy) == hash(kernel)
    assert kernel != qjax.FisherKernel(brickwork(4, 2, ring=False))
    assert jax.tree.leaves((kernel, kernel.circuit)) == []


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Gate("cnot", (0, 1)), "must be one of"),
        (lambda: Gate("cx", (1, 1)), "distinct"),
        (lambda: Gate("cx", 0), "2 wire"),
        (lambda: Gate("rx", 0), "takes an angle"),
        (lambda: Gate("h", 0, 1.0), "takes no angle"),
        (lambda: Gate("rx", 0, np.nan), "finite"),
        (lambda: Circuit(4, [Gate("h", 5)]), r"0\.\.3, got 5"),
        (lambda: Circuit(1, [Gate("rx", 0, column(2))], n_features=2), "at least 3"),
        (lambda: brickwork(0, 1), "n_qubits"),
        (lambda: brickwork(2, 1, block=Circuit(3)), "2 qubits"),
    ],
)
def test_bad_structure(build, message):
    with pytest.raises(ValueError, match=message):
        build()
