"""Export and import, against Qiskit's and PennyLane's own simulators."""

import subprocess
import sys

import numpy as np
import pytest

import qjax
from qjax import Circuit, Gate, column, interop, parameter
from qjax.circuits import FUNCTIONS, GATES
from tests import oracle

qiskit = pytest.importorskip("qiskit")
qml = pytest.importorskip("pennylane")
library = pytest.importorskip("qiskit.circuit.library")
Parameter, ParameterVector = qiskit.circuit.Parameter, qiskit.circuit.ParameterVector


def assert_same_state(first, second):
    overlap = np.vdot(first, second)
    np.testing.assert_allclose(first * overlap / abs(overlap), second, atol=1e-6)


def qiskit_state(circuit):
    return qiskit.quantum_info.Statevector(circuit).reverse_qargs().data


def state(circuit, params, x):
    return oracle.states(circuit, params, x)[0]


@pytest.mark.parametrize("seed", range(3))
def test_exports_and_round_trips_keep_the_state(seed):
    circuit = oracle.random_circuit(seed, 4, 120, n_features=12)
    params, x = oracle.inputs(circuit, 1, seed)
    assert len({i for gate in circuit.gates for i in gate.indices("parameter")}) > 10
    expected = state(circuit, params, x)
    bound, tape = (f(circuit, params, x[0]) for f in (interop.to_qiskit, interop.to_pennylane))
    assert_same_state(qiskit_state(bound), expected)
    assert_same_state(qml.execute([tape], qml.device("default.qubit"))[0], expected)
    imported = [
        interop.from_qiskit(interop.to_qiskit(circuit), data="x", trained="theta", scales="scale"),
        interop.from_pennylane(
            interop.pennylane_function(circuit),
            data={"x": 12},
            trained={"angles": circuit.n_parameters},
            scales={"scales": circuit.n_scales},
        ),
        interop.from_qiskit(bound),
        interop.from_pennylane(tape),
    ]
    for back in imported:
        assert_same_state(state(back, params, x), expected)


def test_every_gate_and_function_exports():
    angles = [(0.3 * column(0) - 0.1 * parameter(0)).apply(name) for name in FUNCTIONS]
    gates = [Gate("rx", 0, 0.4), Gate("ry", 2, 1.1)]
    for index, (name, kind) in enumerate(GATES.items()):
        angle = angles[index % len(angles)] if kind.generator else None
        gates.append(Gate(name, [(2, 0), (0, 2)][index % 2][: kind.n_wires], angle))
    circuit, params, x = Circuit(3, gates), {"angles": [0.5], "scales": []}, np.array([[1.7]])
    expected = state(circuit, params, x)
    symbolic = interop.to_qiskit(circuit)
    assert_same_state(qiskit_state(symbolic.assign_parameters([0.5, 1.7])), expected)
    assert_same_state(state(interop.from_qiskit(symbolic, data="x"), params, x), expected)
    tape = interop.to_pennylane(circuit, params, x[0])
    assert_same_state(qml.execute([tape], qml.device("default.qubit"))[0], expected)
    text = interop.to_qasm3(Circuit(1, [Gate("ry", 0, column(0).apply("arccos"))]))
    assert "input float" in text
    assert "ry(arccos(" in text
    with pytest.raises(ValueError, match="no function 'abs'"):
        interop.to_qasm3(circuit)
    pytest.importorskip("qiskit_qasm3_import"), pytest.importorskip("qiskit.qasm3")
    text = interop.to_qasm3(circuit, params, x[0])
    assert_same_state(qiskit_state(qiskit.qasm3.loads(text)), expected)


@pytest.mark.parametrize("ansatz", ["real_amplitudes", "efficient_su2"])
def test_qiskit_library_circuits(ansatz):
    encoding, trained = library.zz_feature_map(4), getattr(library, ansatz)(4)
    source = encoding.compose(trained)
    circuit = interop.from_qiskit(source, data=encoding.parameters)
    params, x = oracle.inputs(circuit, 1)
    values = dict(zip(encoding.parameters, x[0], strict=True))
    values |= dict(zip(trained.parameters, params["angles"], strict=True))
    expected = qiskit_state(source.assign_parameters(values))
    assert_same_state(state(circuit, params, x), expected)
    if ansatz == "real_amplitudes":
        assert abs(np.vdot(qjax.statevector(circuit, params, x)[0], expected)) > 1 - 1e-5


def test_zz_feature_map_has_narrow_cones():
    source = library.zz_feature_map(30, reps=1, entanglement="linear")
    circuit = interop.from_qiskit(source, data="x")
    assert {gate.name for gate in circuit.gates} == {"h", "p", "rzz"}
    assert (
        qjax.light_cone(circuit, 12).qubits == qjax.light_cone(circuit, 12).columns == (11, 12, 13)
    )


def test_runs_of_cnots_and_phases_keep_the_state():
    random = np.random.default_rng(0)
    source = qiskit.QuantumCircuit(3)
    source.h(range(3))
    for _ in range(400):
        if random.random() < 0.6:
            source.cx(*[(0, 1), (0, 1), (0, 1), (1, 0), (1, 2)][random.integers(5)])
        else:
            getattr(source, random.choice(["p", "rz", "rx"]))(random.normal(), random.integers(2))
    circuit = interop.from_qiskit(source)
    assert any(gate.name == "rzz" for gate in circuit.gates)
    assert_same_state(state(circuit, *oracle.inputs(circuit, 1)), qiskit_state(source))


def test_qiskit_decomposes_every_standard_gate_and_orders_names_by_number():
    symbols = (Parameter(f"w{index}") for index in range(1000))
    source, used = qiskit.QuantumCircuit(4), []
    source.ry(0.7, range(4))
    for gate in library.get_standard_gate_name_mapping().values():
        if isinstance(gate, qiskit.circuit.Gate):
            used += (angles := [next(symbols) for _ in gate.params])
            source.append(gate.base_class(*angles), [2, 0, 3, 1][: gate.num_qubits])
    source.cx(0, 1, ctrl_state=0)
    circuit = interop.from_qiskit(source.measure_all(inplace=False), data=[])
    params, x = oracle.inputs(circuit, 1)
    bound = source.assign_parameters(dict(zip(used, params["angles"], strict=True)))
    assert_same_state(state(circuit, params, x), qiskit_state(bound))


def test_pennylane_templates_expressions_and_wire_labels():
    wires = ["c", "a", "b"]

    @qml.qnode(qml.device("default.qubit", wires=wires[::-1]))
    def node(weights, x, bias):
        qml.AngleEmbedding(np.pi * np.tanh(x), wires, rotation="Y")
        qml.StronglyEntanglingLayers(weights, wires)
        qml.IQPEmbedding(x, wires)
        qml.Toffoli(wires)
        qml.U3(qml.math.sin(x[0]) * x[1], 2 - bias, x[2] ** 2 / 3, "a")
        qml.ctrl(qml.adjoint(qml.RY(bias * x[0], "b")), "c")
        return qml.state()

    circuit = interop.from_pennylane(
        node, data={"x": 3}, trained={"weights": (2, 3, 3), "bias": ()}
    )
    params, x = oracle.inputs(circuit, 1)
    expected = node(params["angles"][:18].reshape(2, 3, 3), x[0], params["angles"][18])
    assert_same_state(state(circuit, params, x), expected)
    assert sum(gate.name == "rzz" for gate in circuit.gates) == 3


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: qml.BitFlip(0.1, 0), "BitFlip"),
        (lambda x: qml.measure(0), "MidMeasure"),
        (lambda x: qml.AmplitudeEmbedding(x, 0), "Cannot import"),
        (lambda x: qml.X(0) if x[0] == 0 else qml.Y(0), r"value of column\(0\)"),
        (lambda x, weights: qml.RX(weights, 0), "weights"),
    ],
)
def test_pennylane_names_what_it_cannot_import(function, message):
    with pytest.raises(ValueError, match=message):
        interop.from_pennylane(function, data={"x": 2})


def test_qiskit_names_what_is_wrong():
    source = library.z_feature_map(2).compose(library.real_amplitudes(2))
    for roles, message in [
        ({}, "Say which"),
        ({"data": "y"}, "names 'y'"),
        ({"data": ParameterVector("x", 2)}, "own parameters"),
        ({"data": "x", "trained": []}, "neither"),
        ({"data": "x", "trained": ["x", "θ"]}, "more than once"),
    ]:
        with pytest.raises(ValueError, match=message):
            interop.from_qiskit(source, **roles)
    source.reset(1)
    with pytest.raises(ValueError, match=r"'reset' on qubits \[1\]"):
        interop.from_qiskit(source, data="x")
    arccos = Circuit(1, [Gate("ry", 0, column(0).apply("arccos"))])
    for row, message in [([[0.1]], "one sample"), ([2.0], "arccos.* is NaN")]:
        with pytest.raises(ValueError, match=message):
            interop.to_qiskit(arccos, {}, row)


def test_extras_load_lazily_and_a_missing_one_is_named():
    script = """
import sys, qjax.interop
assert not {"qiskit", "pennylane"} & set(sys.modules)
sys.modules.update(qiskit=None, pennylane=None)
for name in ("Device", "to_pennylane"):
    try:
        getattr(qjax.interop, name)
    except ImportError as error:
        print(error)
help(qjax.interop)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "class Journal" in output
    assert 'pip install ".[qiskit]"' in output
    assert 'pip install ".[pennylane]"' in output
