"""An import keeps the state, or is refused by name. The source's own simulator is the reference."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.stats import unitary_group

from qjax import Circuit, Gate, column, interop, parameter
from tests import oracle

qiskit = pytest.importorskip("qiskit")
qml = pytest.importorskip("pennylane")
library = pytest.importorskip("qiskit.circuit.library")
circuits, info = qiskit.circuit, qiskit.quantum_info

from tests.test_interop_circuits import assert_same_state, qiskit_state, state  # noqa: E402

X = circuits.ParameterVector("x", 3)
ROW = np.array([7.3, -1.1, 0.4])  # past 2π, where a rotation's sign shows under a control


def imported_state(circuit):
    return state(circuit, {"angles": [], "scales": []}, ROW[None])


def assert_qiskit_import(source, original=None):
    circuit = interop.from_qiskit(source, data=X if source.parameters else [])
    bound = (original or source).assign_parameters(dict(zip(X, ROW, strict=True)), strict=False)
    assert_same_state(imported_state(circuit), qiskit_state(bound))
    return circuit


def tilted(n_qubits):
    source = qiskit.QuantumCircuit(n_qubits)
    for qubit in range(n_qubits):
        source.u(0.5 + qubit, 1.3 * qubit, 0, qubit)
    return source


@pytest.mark.parametrize("level", range(4))
@pytest.mark.parametrize("entangler", ["cx", "cz", "ecr"])
@pytest.mark.parametrize("layout", [None, [5, 0, 3]])
def test_a_transpiled_circuit_comes_back_on_its_own_qubits(level, entangler, layout):
    random, source = np.random.default_rng(level), qiskit.QuantumCircuit(3)
    for qubit in range(3):
        source.ry(X[qubit], qubit)
    source.cx([0, 0, 1], [2, 1, 2])
    source.swap(0, 2)
    for _ in range(4):
        source.crx(random.choice([0.7, *X]), *random.permutation(3)[:2].tolist())
    transpiled = qiskit.transpile(
        source,
        coupling_map=qiskit.transpiler.CouplingMap.from_line(7),
        basis_gates=[entangler, "rz", "sx", "x"],
        initial_layout=layout,
        optimization_level=level,
        seed_transpiler=level,
    )
    transpiled.measure_all()
    assert assert_qiskit_import(transpiled, source).n_qubits == 3


def test_a_swap_that_the_transpiler_removed_still_counts():
    source = tilted(3)
    source.swap(0, 1)
    source.swap(1, 2)
    transpiled = qiskit.transpile(source, basis_gates=["cx", "u"], optimization_level=2)
    assert "cx" not in transpiled.count_ops()
    assert_qiskit_import(transpiled, source)

    wider = qiskit.transpile(source, coupling_map=qiskit.transpiler.CouplingMap.from_line(4))
    spare = wider.layout.final_index_layout(filter_ancillas=False)
    wider.cx(spare[0], spare[3])
    with pytest.raises(ValueError, match="spare qubits"):
        interop.from_qiskit(wider)


def evolution(labels, time, **options):
    operator = info.SparsePauliOp(labels, np.linspace(0.5, 1, len(labels)))
    return library.PauliEvolutionGate(operator, time, **options)


def annotated(gate, *modifiers):
    return circuits.AnnotatedOperation(gate, list(modifiers))


QISKIT_GATES = {
    "clifford": lambda x: info.random_clifford(3, seed=0),
    "permutation": lambda x: library.PermutationGate([2, 0, 3, 1]),
    "unitary": lambda x: library.UnitaryGate(unitary_group.rvs(8, random_state=0)),
    "evolution": lambda x: evolution(["IXX", "IYY", "XZZ", "XII", "III"], x[0] * x[1]),
    "mixed words": lambda x: evolution(["XYZ", "XYI", "XIZ"], x[0]),
    "controlled evolution": lambda x: evolution(["XX", "II"], x[0]).control(2, ctrl_state=1),
    "sampled evolution": lambda x: evolution(
        ["ZI", "IX"], 0.4, synthesis=qiskit.synthesis.QDrift()
    ),
    "double control": lambda x: library.RYGate(x[0]).control(2, ctrl_state=2, annotated=True),
    "triple control": lambda x: library.U3Gate(*x).control(3, annotated=True),
    "controlled pair": lambda x: library.RZZGate(x[0]).control(2, annotated=True),
    "phase control": lambda x: library.MCPhaseGate(x[0], 3),
    "inverse": lambda x: library.CUGate(*x, 0.3).inverse(annotated=True),
    "square": lambda x: annotated(library.U3Gate(*x), circuits.PowerModifier(2)),
    "root": lambda x: annotated(library.RXGate(7.3), circuits.PowerModifier(0.5)),
    "nested": lambda x: annotated(
        evolution(["XX", "II"], x[0]), circuits.InverseModifier(), circuits.ControlModifier(1)
    ),
    "many targets": lambda x: library.MCMTGate(library.RYGate(x[0]), 2, 2),
}


@pytest.mark.parametrize("name", QISKIT_GATES)
@pytest.mark.parametrize("values", [X, ROW], ids=["symbols", "numbers"])
def test_qiskits_operations_keep_their_matrices(name, values):
    source, gate = tilted(4), QISKIT_GATES[name](values)
    wires = [2, 0, 3, 1][: gate.num_qubits]
    expected = info.Statevector(source).evolve(info.Operator(QISKIT_GATES[name](ROW)), wires)
    source.append(gate, wires)
    circuit = interop.from_qiskit(source, data=X if source.parameters else [])
    assert_same_state(imported_state(circuit), expected.reverse_qargs().data)


def test_an_opening_reset_or_initialize_is_imported():
    source = qiskit.QuantumCircuit(4)
    source.h(1)
    source.reset(3)
    source.initialize(info.random_statevector(4, seed=0), [2, 0])
    source.initialize("-", 3)
    source.cx(1, 2)
    assert_qiskit_import(source)
    source.initialize([0, 1], 0)
    with pytest.raises(ValueError, match=r"'initialize' on qubits \[0\].* before a qubit's first"):
        interop.from_qiskit(source)


def test_an_evolution_whose_terms_do_not_commute_must_be_decomposed_first():
    gate, source = evolution(["XI", "ZZ"], X[0]), tilted(2)
    source.append(gate, [0, 1])
    inverse = tilted(2).compose(annotated(gate, circuits.InverseModifier()), [0, 1])
    for refused in (source, inverse, tilted(2).compose(source.to_gate())):
        with pytest.raises(ValueError, match=r"do not commute.*decompose"):
            interop.from_qiskit(refused, data=X)
    assert_qiskit_import(source.decompose("PauliEvolution"))


def random_expression(random, leaves, depth):
    """Each branch stays real and finite."""
    if not depth:
        return leaves[random.integers(len(leaves))]
    a, b = (random_expression(random, leaves, depth - 1) for _ in "ab")
    c = random.uniform(0.5, 2)
    choices = [a + b, a - b, c - a, a - c, -a * b, a / c, c / (2 + a**2), a / (c + b * b), a**3]
    return [*choices, (c + a**2) ** -2][random.integers(len(choices) + 1)]


def test_random_expressions_keep_their_values_in_both_directions():
    pytest.importorskip("qiskit_qasm3_import"), pytest.importorskip("qiskit.qasm3")
    row = [0.9, -1.1, 0.4]
    for seed in range(40):
        value, theirs, ours = (
            random_expression(np.random.default_rng(seed), leaves, 2)
            for leaves in (row, X, [column(index) for index in range(3)])
        )
        source, circuit = qiskit.QuantumCircuit(1), Circuit(1, [Gate("rx", 0, ours)], 3)
        source.rx(theirs, 0)
        read_back = qiskit.qasm3.loads(interop.to_qasm3(circuit))
        for imported in (
            interop.from_qiskit(source, data=X),
            interop.from_qiskit(interop.to_qiskit(circuit), data="x"),
        ):
            angle = oracle.angle_of(imported.gates[0], {"angles": [], "scales": []}, np.array(row))
            assert angle == pytest.approx(value)
        values = {symbol: row[int(symbol.name.split("_")[2])] for symbol in read_back.parameters}
        assert read_back.assign_parameters(values).data[0].params == pytest.approx([value])


def test_an_expression_that_is_misread_is_refused(monkeypatch):
    monkeypatch.setattr("qjax.interop._qiskit_parameters._combine", lambda _, a, b: a + b)
    source = qiskit.QuantumCircuit(1)
    source.rx(X[0] * X[1], 0)
    with pytest.raises(ValueError, match="cannot be read from Qiskit"):
        interop.from_qiskit(source, data=X)


def test_openqasm_keeps_each_inputs_role():
    pytest.importorskip("qiskit_qasm3_import"), pytest.importorskip("qiskit.qasm3")
    gates = [Gate("rzz", (0, 1), column(at) ** 2 * parameter(at)) for at in range(12)]
    circuit = Circuit(2, [Gate("h", 0), Gate("sx", 1), *gates])
    back = interop.from_qiskit(qiskit.qasm3.loads(interop.to_qasm3(circuit)), data="x")
    assert [(g.indices("column")[0], *g.indices("parameter")) for g in back.gates[2:]] == [
        (at, at) for at in range(12)
    ]


def test_roles_keep_their_order_and_never_match_by_name_alone():
    source = qiskit.QuantumCircuit(3)
    for qubit in range(3):
        source.rx(X[qubit], qubit)
    for backwards in (np.array(X[::-1]), reversed(X), ["x[2]", X[1], "x[0]"]):
        circuit = interop.from_qiskit(source, data=backwards)
        assert [gate.angle for gate in circuit.gates] == [column(2), column(1), column(0)]
    for data, message in [
        ([X[0], circuits.Parameter("x[1]")], "only share their names"),
        (circuits.Parameter("y"), "names y"),
    ]:
        with pytest.raises(ValueError, match=message):
            interop.from_qiskit(source, data=data)


@pytest.mark.parametrize("words", [["Z", "XX"], ["YY"], ["Y", "ZZ", "XX", "YY"], ["XY", "ZXZ"]])
def test_a_pauli_feature_map_keeps_its_rotations(words):
    def source(n_qubits):
        return library.pauli_feature_map(n_qubits, paulis=words, entanglement="linear")

    assert_qiskit_import(source(3).assign_parameters(X))
    counts = Counter(gate.name for gate in interop.from_qiskit(source(40), data="x").gates)
    for word in {"XX", "YY", "ZZ"}.intersection(words):
        assert counts[f"r{word.lower()}"] == 2 * 39
        assert not counts["cx"]


def test_wide_library_circuits_gain_no_gates():
    for source in (library.efficient_su2(1000, reps=1), library.real_amplitudes(1000, reps=1)):
        assert len(interop.from_qiskit(source, data=[]).gates) == len(source.data)
    for template, shape, counts in [
        (qml.BasicEntanglerLayers, (2, 60), {"rx": 120, "cx": 120}),
        (qml.StronglyEntanglingLayers, (2, 60, 3), {"rz": 240, "ry": 120, "cx": 120}),
        (qml.IQPEmbedding, 60, {"h": 60, "rz": 60, "rzz": 1770}),
    ]:
        circuit = interop.from_pennylane(lambda x, t=template: t(x, range(60)), data={"x": shape})
        assert Counter(gate.name for gate in circuit.gates) == counts


def commuting():
    return 0.5 * qml.X(0) @ qml.X(1) + 0.3 * qml.Z(0) @ qml.Z(1) + 0.2 * qml.I(0)


def clashing():
    return qml.X(0) + 0.7 * qml.Z(0) @ qml.Y(1)


PENNYLANE_OPERATIONS = [
    lambda x: qml.RY(x[0], 1),
    lambda x: qml.U3(*x, 0),
    lambda x: qml.CRot(*x, [1, 0]),
    lambda x: qml.PhaseShift(x[0], 2),
    lambda x: qml.GlobalPhase(x[0]),
    lambda x: qml.IsingXY(x[0], [2, 0]),
    lambda x: qml.PauliRot(x[0], "XYZ", [1, 0, 2]),
    lambda x: qml.PauliRot(x[1], "XIZ", [1, 0, 2]),
    lambda x: qml.evolve(commuting(), x[0]),
    lambda x: qml.evolve(clashing(), 0.8),
    lambda x: qml.exp(qml.X(0) @ qml.Y(1), -0.5j * x[0]),
    lambda x: qml.TrotterProduct(clashing(), x[0], n=2),
    lambda x: qml.pow(qml.s_prod(1j, qml.X(0)), 0.5),
    lambda x: qml.pow(qml.RX(7.3, 0), 0.5),
    lambda x: qml.pow(qml.adjoint(qml.Z(0)), 0.5),
    lambda x: qml.RX(x[0], 0) @ qml.CNOT([0, 1]) @ qml.SX(0),
    lambda x: qml.QubitUnitary(unitary_group.rvs(4, random_state=0), [2, 0]),
    lambda x: qml.ISWAP([0, 2]),
]
MODIFIERS = [
    lambda step: step,
    qml.adjoint,
    lambda step: qml.pow(step, 2),
    lambda step: qml.ctrl(step, 3),
    lambda step: qml.ctrl(step, [4, 3], [0, 1]),
]


@pytest.mark.parametrize("index", range(len(PENNYLANE_OPERATIONS)))
def test_pennylanes_operations_keep_their_matrices_under_modifiers(index):
    random = np.random.default_rng(index)
    tilts = random.normal(size=(5, 3))
    for inner, outer in [(0, 0), (0, 1), (0, 4), *random.integers(4, size=(2, 2))]:
        if inner == outer == 3:
            continue  # they would share a control

        def operation(x, inner=inner, outer=outer):
            return MODIFIERS[outer](MODIFIERS[inner](PENNYLANE_OPERATIONS[index](x)))

        def function(x, operation=operation):
            for wire, tilt in enumerate(tilts):
                qml.Rot(*tilt, wire)
            operation(x)

        circuit = interop.from_pennylane(function, data={"x": 3}, wires=5)
        expected = qml.matrix(function, wire_order=range(5))(ROW)[:, 0]
        assert_same_state(qiskit_state(interop.to_qiskit(circuit, {}, ROW)), expected)


def test_pennylanes_pauli_rotations_stay_single_gates():
    def function(x):
        qml.PauliRot(x[0], "YIY", [0, 1, 2])
        qml.evolve(commuting(), x[1])

    circuit = interop.from_pennylane(function, data={"x": 2})
    assert [gate.name for gate in circuit.gates] == ["ryy", "rxx", "rzz"]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: qml.AmplitudeEmbedding(x, 0, normalize=True), r"AmplitudeEmbedding.*States"),
        (lambda x: qml.StatePrep(x, 0), r"StatePrep.*qjax.States"),
        (lambda x: qml.BasisEmbedding(x, [0, 1]), "BasisEmbedding.*AngleEmbedding"),
        (lambda x: qml.evolve(clashing(), x[0]), "Evolution.*TrotterProduct"),
        (lambda x: qml.pow(qml.RX(x[0], 0), 0.5), r"RX\*\*0.5.*Multiply the angles"),
        (lambda x: qml.ctrl(qml.QubitUnitary(2 * np.eye(2), 0), 1), "not unitary"),
        (lambda x: qml.s_prod(2, qml.X(0)), "SProd.*not unitary"),
        (lambda x: qml.exp(qml.X(0), 0.5), "Exp.*not unitary"),
        (lambda x: qml.AngleEmbedding(x, [0]), "AngleEmbedding.*length 1"),
    ],
)
def test_pennylane_says_what_to_do_instead(function, message):
    with pytest.raises(ValueError, match=message):
        interop.from_pennylane(function, data={"x": 2})


def test_a_transform_that_may_change_the_state_is_refused():
    @qml.qnode(qml.device("default.qubit"))
    def node(x):
        qml.RX(x[0], 0)
        return qml.state()

    assert len(interop.from_pennylane(qml.compile(node), data={"x": 1}).gates) == 1
    with pytest.raises(ValueError, match="transform 'insert'"):
        interop.from_pennylane(qml.noise.insert(node, qml.RY, 0.3), data={"x": 1})


@pytest.mark.parametrize("n_rows", [1, 3, 5])
def test_a_batch_gives_what_each_row_gives_alone(n_rows):
    circuit = oracle.random_circuit(0, 3, 30)
    params, x = oracle.inputs(circuit, n_rows)

    @qml.qnode(qml.device("default.qubit", wires=3))
    def node(x):
        interop.pennylane_function(circuit)(x, params["angles"], params["scales"])
        return qml.state()

    expected = oracle.states(circuit, params, x)
    for batch in (x, x.tolist(), pd.DataFrame(x, columns=[2, 0, 1])):
        np.testing.assert_allclose(node(batch), expected, atol=1e-12)
    np.testing.assert_allclose(node(x[0]), expected[0], atol=1e-12)
    with pytest.raises(ValueError, match=r"`x` must have shape \(3,\) or \(N, 3\), got \(3, 2\)"):
        node(np.zeros((3, 2)))


def test_pennylane_differentiates_the_exported_function():
    circuit = oracle.random_circuit(0, 2, 20)
    params, x = oracle.inputs(circuit, 1)

    @qml.qnode(qml.device("default.qubit"))
    def node(angles):
        interop.pennylane_function(circuit)(x[0], angles, params["scales"])
        return qml.expval(qml.Z(0))

    angles, step = qml.numpy.array(params["angles"]), 1e-6 * np.cos(params["angles"])
    slope = (node(angles + step) - node(angles - step)) / 2
    assert abs(slope) > 1e-9
    assert qml.grad(node)(angles) @ step == pytest.approx(slope, rel=1e-5)


@pytest.mark.parametrize("angle", [1 / column(0), (column(0) - 1) ** 0.5, column(0).apply("log")])
def test_an_export_names_an_angle_that_is_not_a_number(angle):
    for export in (interop.to_qiskit, interop.to_qasm3, interop.to_pennylane):
        with pytest.raises(ValueError, match="NaN or infinite"):
            export(Circuit(1, [Gate("rx", 0, angle)]), {}, [0.0])
