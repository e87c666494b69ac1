"""Each route, forced, against Qiskit in float64."""

import jax
import numpy as np
import pytest

import qjax
from qjax import Circuit, Gate, column, parameter, scale
from qjax.simulator._choice import with_messages
from qjax.simulator._fidelities import fidelities
from qjax.simulator._internal import TooWideError, gate_cones
from qjax.simulator.bonds._chains import Chains
from qjax.simulator.bonds._network import network_of
from qjax.simulator.bonds._overlaps import chain_amplitudes
from qjax.simulator.bonds._rounds import Rounds
from qjax.simulator.bonds._sweeps import sweep_each_cone, sweep_in_time, sweep_with_bonds
from qjax.simulator.cones._fisher import fisher_plan
from qjax.simulator.cones._plans import expectation_plan
from qjax.simulator.register._fisher import RegisterFisher
from qjax.simulator.register._routes import RegisterExpectations, RegisterStates
from tests import oracle

pytestmark = pytest.mark.usefixtures("float64")

PAULI_ROUTES = {
    "sweep": sweep_in_time,
    "bonds": sweep_with_bonds,
    "each cone": sweep_each_cone,
    "cones": expectation_plan,
}
ROUTES = PAULI_ROUTES | {
    "register": lambda circuit, subsystems, _: RegisterExpectations(circuit, subsystems)
}


def on_edges(edges, rounds, seed=0, names=("rzz", "cz", "cp", "crz")):
    """Rounds of turns on every qubit, and then commuting gates on the edges in a random order."""
    random, n_qubits = np.random.default_rng(seed), 1 + int(np.max(edges))
    gates, count = [], iter(range(10**6))
    for _ in range(rounds):
        for qubit in range(n_qubits):
            gates.append(Gate("ry", qubit, scale(qubit % 3) * column(qubit % 3)))
            gates.append(Gate("rx", qubit, parameter(next(count))))
        for edge in random.permutation(edges):
            name = str(random.choice(names))
            angle = [parameter(next(count)), column(0) * column(1)][random.integers(2)]
            gates.append(Gate(name, edge, None if name == "cz" else angle))
    return Circuit(n_qubits, [*gates, *(Gate("rx", qubit, 0.4) for qubit in range(n_qubits))])


def run(route, params, x):
    return jax.jit(route.run)(params, x)


def assert_words(route, circuit, subsystems, n_rows=3):
    params, x = oracle.inputs(circuit, n_rows)
    expected = oracle.pauli_words(oracle.qiskit_states(circuit, params, x), subsystems)
    np.testing.assert_allclose(run(route, params, x), expected, atol=1e-10)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ROUTES)
def test_expectations_equal_qiskit(name, seed):
    circuit = oracle.random_circuit(seed, 6, 14 if name in ("bonds", "cones") else 40)
    subsystems = [tuple((q,) for q in range(6)), ((4, 1), (0,), (1, 2)), ((5, 0, 3), (2, 1))][seed]
    assert_words(ROUTES[name](circuit, subsystems, False), circuit, subsystems)


@pytest.mark.parametrize("name", ["register", "sweep"])
def test_every_gate(name):
    spread = [Gate("ry", 0, 0.4), Gate("rx", 1, column(1)), Gate("t", 0)]
    gates = [
        gate
        for name, kind in qjax.circuits.GATES.items()
        for angle in ([column(0), 0.7] if kind.generator else [None])
        for gate in (*spread, Gate(name, (1, 0)[: kind.n_wires], angle))
    ]
    circuit = Circuit(2, gates)
    assert_words(ROUTES[name](circuit, ((1, 0),), False), circuit, ((1, 0),))


def feature_map(n_qubits, reps):
    """Qiskit's `zz_feature_map` with full entanglement, a CZ, and trainable scales."""
    gates = []
    for _ in range(reps):
        gates += [Gate("h", q) for q in range(n_qubits)]
        gates += [Gate("p", q, scale(q) * column(q)) for q in range(n_qubits)]
        for a, b in zip(*np.triu_indices(n_qubits, 1), strict=True):
            turn = Gate("p", b, column(a) * column(b))
            gates += [Gate("cx", (a, b)), turn, Gate("cx", (a, b))]
        gates.append(Gate("cz", (0, 2)))
    return Circuit(n_qubits, [*gates, Gate("ry", 1, parameter(0))])


def permutations(n_qubits, seed):
    """Twelve CXs and SWAPs on any wires."""
    random = np.random.default_rng(seed)
    names = random.choice(["cx", "swap"], 12, p=[0.8, 0.2])
    return [Gate(str(name), random.choice(n_qubits, 2, replace=False)) for name in names]


def between_permutations(n_qubits):
    """Two layers of turns, with permutations before, between and after them."""
    gates = permutations(n_qubits, 0)
    for layer in range(2):
        gates += [Gate("rx", q, column(q)) for q in range(n_qubits)]
        gates += [Gate("ry", q, parameter(layer * n_qubits + q)) for q in range(n_qubits)]
        gates += permutations(n_qubits, 1 + layer)
    return Circuit(n_qubits, gates)


def test_permutations_take_no_pass_over_the_register():
    circuit, subsystems = between_permutations(12), ((7, 2), (0,), (11,), (5,))
    route = RegisterExpectations(circuit, subsystems)
    assert sum(stage.passes for stage in route._stages) < 24  # there are 36 permutations
    # From eight rows, a CPU takes the inner products by sums that are written out.
    assert_words(route, circuit, subsystems, n_rows=8)
    oracle.assert_gradient(lambda point: (route.run(*point) ** 2).sum(), oracle.inputs(circuit, 8))


def test_permutations_alone_move_given_amplitudes():
    circuit = Circuit(5, permutations(5, 3))
    params, states = oracle.inputs(circuit, 1)[0], np.random.default_rng(0).normal(size=(3, 2, 32))
    theirs = oracle.qiskit_circuit(circuit, params, []).reverse_bits()
    matrix = pytest.importorskip("qiskit.quantum_info").Operator(theirs).data.real
    ours = run(RegisterStates(circuit, given=True), params, states.reshape(3, 64))
    np.testing.assert_allclose(ours.reshape(3, 2, 32), states @ matrix.T, atol=1e-12)


@pytest.mark.parametrize(
    "circuit", [feature_map(5, 2), oracle.random_circuit(7, 3, 150), between_permutations(5)]
)
def test_states_keep_their_global_phase(circuit):
    params, x = oracle.inputs(circuit, 3)
    real, imag = np.split(run(RegisterStates(circuit), params, x), 2, axis=1)
    np.testing.assert_allclose(
        real + 1j * imag, oracle.qiskit_states(circuit, params, x), atol=1e-10
    )


TREE = [(0, 1), (1, 2), (3, 1), (3, 4), (5, 1), (5, 6), (1, 7)]
RING = [(q, (q + 1) % 8) for q in range(8)]


@pytest.mark.parametrize(("edges", "rounds"), [(TREE, 1), (TREE, 3), (RING, 3)])
def test_messages_equal_qiskit(edges, rounds):
    circuit, subsystems = on_edges(edges, rounds), ((2, 1), (0,), (1,), (3, 4), (7,))
    route = with_messages(circuit, subsystems, 3)
    assert route.name == "messages"
    assert_words(route, circuit, subsystems)


def test_messages_leave_cones_with_a_loop_to_another_route():
    circuit = on_edges([(0, 1), (1, 2), (2, 0), *((q, q + 1) for q in range(2, 8))], 2)
    subsystems = (*((qubit,) for qubit in range(9)), (6, 7), (4, 8))
    rounds = Rounds(network_of(circuit, False))
    assert [group for group in subsystems if not rounds.is_tree(group)] == [
        (0,),
        (1,),
        (2,),
        (4, 8),
    ]
    assert_words(with_messages(circuit, subsystems, 3), circuit, subsystems)


@pytest.mark.parametrize("seed", range(40))
def test_a_cone_counts_as_a_tree_only_if_it_is_one(seed):
    network = network_of(oracle.random_circuit(seed, 9, 15), False)
    rounds = Rounds(network)
    for wire in filter(lambda wire: rounds.is_tree((wire,)), range(9)):
        edges = {frozenset(e.wire for e in network.couplings[i].ends) for i in network.cone([wire])}
        assert len(edges) == len({wire}.union(*edges)) - 1


@pytest.mark.parametrize("name", ["sweep", "bonds", "each cone", "cones"])
def test_noise_equals_pennylane(name):
    qml = pytest.importorskip("pennylane")
    circuit = oracle.random_circuit(3, 4, 12)
    params, x = oracle.inputs(circuit, 1)
    gates = []
    for gate in oracle.operations(circuit, params, x[0]):
        gates += [gate, *(qml.AmplitudeDamping(0.19, wire) for wire in gate.wires)]
    words = [qml.expval(pauli(q)) for q in range(4) for pauli in (qml.I, qml.X, qml.Y, qml.Z)]
    tape = qml.tape.QuantumScript(gates, words)
    (expected,) = qml.execute([tape], qml.device("default.mixed", wires=4))
    channel = np.diag([1, 0.9, 0.9, 0.81]) + 0.19 * np.eye(4, k=-3)
    route = PAULI_ROUTES[name](circuit, tuple((q,) for q in range(4)), True)
    np.testing.assert_allclose(
        run(route, params | {"channel": channel}, x)[0], expected, atol=1e-10
    )


@pytest.mark.parametrize(("n_qubits", "n_gates"), [(2, 40), (6, 20)])
def test_both_fisher_routes_give_the_same_entries(n_qubits, n_gates):
    circuit = oracle.random_circuit(1, n_qubits, n_gates)
    gates = qjax.FisherKernel(circuit).gates[:6]
    cones, (params, x) = gate_cones(circuit, gates), oracle.inputs(circuit, 2)
    expected = np.concatenate([oracle.fisher_entries(circuit, params, x, c) for c in cones], axis=1)
    for build in (RegisterFisher, fisher_plan):
        np.testing.assert_allclose(run(build(circuit, cones), params, x), expected, atol=1e-10)


@pytest.mark.parametrize(
    ("seed", "n_qubits", "n_gates"), [(0, 7, 12), (1, 12, 20), (2, 6, 22), (3, 1, 5)]
)
def test_chains_give_the_dense_overlaps(seed, n_qubits, n_gates):
    circuit = oracle.random_circuit(seed, n_qubits, n_gates)
    route, (params, x) = Chains(circuit), oracle.inputs(circuit, 5)
    chains = run(route, params, x).reshape(5, *route.shape)
    states = oracle.qiskit_states(circuit, params, x)
    expected, compare = abs(states.conj() @ states.T) ** 2, jax.jit(fidelities)
    np.testing.assert_allclose(compare(circuit, chains), expected, atol=1e-10)
    np.testing.assert_allclose(compare(circuit, chains[:2], chains), expected[:2], atol=1e-10)
    dense = jax.jit(lambda chains: chain_amplitudes(chains, route.qubit_of_site))(chains)
    real, imag = np.split(dense, 2, axis=1)
    np.testing.assert_allclose(abs(np.sum((real - 1j * imag) * states, axis=1)), 1, atol=1e-10)


def losses():
    singles, ring = ((0,), (2,), (3,)), on_edges([(0, 1), (1, 2), (2, 3), (3, 0)], 2)
    path, layers = on_edges([(0, 1), (1, 2), (2, 3)], 2), feature_map(4, 2)
    small = oracle.random_circuit(1, 2, 40)
    wide = on_edges([(q, q + 1) for q in range(5)], 2)
    return {
        "register": (layers, lambda: RegisterExpectations(layers, singles)),
        "sweep": (ring, lambda: sweep_in_time(ring, singles, False)),
        "bonds": (ring, lambda: sweep_with_bonds(ring, singles, False)),
        "messages": (path, lambda: with_messages(path, ((0,), (1, 2)), 2)),
        "chains": (ring, lambda: Chains(ring)),
        **{
            f"fisher {c.n_qubits}": (
                c,
                lambda c=c: RegisterFisher(c, qjax.FisherKernel(c).cones[-6:]),
            )
            for c in (small, wide)
        },
    }


@pytest.mark.parametrize("name", losses())
def test_gradients(name):
    circuit, build = losses()[name]
    route = build()

    def loss(point):
        values = route.run(*point)
        return (np.cos(np.arange(values.size)).reshape(values.shape) * values**2).sum()

    oracle.assert_gradient(loss, oracle.inputs(circuit, 8 if name == "bonds" else 2))


def test_the_gradient_around_a_fixed_feature_map():
    fixed = Circuit(4, [g for g in feature_map(4, 2).gates if not g.indices("scale")][:-1])
    turns = Circuit(4, [Gate("ry", qubit, parameter(qubit)) for qubit in range(4)])
    circuit = fixed.then(turns).then(fixed)
    route, (params, x) = RegisterExpectations(circuit, ((0,), (3,))), oracle.inputs(circuit, 2)
    assert len(route._stages) == 3
    assert_words(route, circuit, ((0,), (3,)))
    oracle.assert_gradient(lambda point: route.run(point, x).sum(), params)


@pytest.mark.parametrize("name", ["register", "sweep"])
def test_vmap_forward_mode_and_second_derivatives(name):
    circuit = Circuit(
        2,
        [Gate("ry", 0, parameter(0) + column(0)), Gate("cx", (0, 1)), Gate("rx", 1, parameter(1))],
    )
    route, x = ROUTES[name](circuit, ((1,),), False), np.array([[0.3]])

    def height(angles):  # cos(a + x) cos(b)
        return route.run({"angles": angles, "scales": np.zeros(0)}, x)[0, 3]

    points = np.array([[0.2, 0.9], [1.1, -0.4]])
    (cos_a, cos_b), (sin_a, sin_b) = (f(points + np.array([0.3, 0])).T for f in (np.cos, np.sin))
    slopes = np.transpose([-sin_a * cos_b, -cos_a * sin_b])
    curvature = np.transpose([[-cos_a * cos_b, sin_a * sin_b], [sin_a * sin_b, -cos_a * cos_b]])
    for derivative, expected in [
        (jax.vmap(jax.jacfwd(height)), slopes),
        (jax.grad(lambda points: jax.vmap(height)(points).sum()), slopes),
        (jax.vmap(jax.hessian(height)), curvature),
        (jax.vmap(jax.jacrev(jax.grad(height))), curvature),
    ]:
        np.testing.assert_allclose(jax.jit(derivative)(points), expected, atol=1e-10)


def test_a_route_that_does_not_suit_says_why():
    with pytest.raises(TooWideError, match="cross the cut between qubits"):
        Chains(feature_map(8, 1))
