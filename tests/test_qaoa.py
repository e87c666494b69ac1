import itertools
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from qjax import qaoa
from qjax.circuits._internal import pauli_matrix
from qjax.simulator.register._sampling import sample_bits

QUBO = [[-5, 2, 4, 0], [2, -3, 1, 0], [4, 1, -8, 5], [0, 0, 5, -6]]


def all_bits(n_qubits):
    return np.array(list(itertools.product([0, 1], repeat=n_qubits)))


def ring(n_qubits):
    return qaoa.maxcut(scipy.sparse.eye(n_qubits, k=1) + scipy.sparse.eye(n_qubits, k=n_qubits - 1))


def term_values(terms, n_qubits):
    spins = 1 - 2.0 * all_bits(n_qubits)
    return sum(c * spins[:, list(qubits)].prod(axis=1) for qubits, c in terms.items())


def random_ising(n_qubits, fields=False, seed=0):
    rng = np.random.default_rng(seed)
    couplings = np.triu(rng.normal(size=(n_qubits, n_qubits)), 1)
    return qaoa.Ising(couplings, rng.normal(size=n_qubits) if fields else None, offset=0.7)


def random_angles(depth):
    return np.random.default_rng(depth).uniform(-0.7, 0.7, (2, depth))


def all_energies(problem):
    indices = np.arange(2**problem.n_qubits)[:, None]
    spins = 1 - 2.0 * (indices >> np.arange(problem.n_qubits)[::-1] & 1)
    fields = 0 if problem.fields is None else spins @ problem.fields
    return ((spins @ problem.couplings) * spins).sum(1) + fields + problem.offset


def numpy_state(values, gammas, betas):
    n_qubits = len(values).bit_length() - 1
    state = np.full(len(values), len(values) ** -0.5, complex)
    for gamma, beta in zip(gammas, betas, strict=True):
        state = state * np.exp(-1j * gamma * values)
        for qubit in range(n_qubits):
            pairs = state.reshape(2**qubit, 2, -1)
            state = (np.cos(beta) * pairs - 1j * np.sin(beta) * pairs[:, ::-1]).ravel()
    return state


def numpy_energy(values, gammas, betas):
    return np.abs(numpy_state(values, gammas, betas)) ** 2 @ values


def finite_differences(function, point, step=1e-6):
    shifts = step * np.eye(point.size).reshape(-1, *point.shape)
    slopes = [(function(point + shift) - function(point - shift)) / (2 * step) for shift in shifts]
    return np.reshape(slopes, point.shape)


@pytest.mark.parametrize("depth", range(1, 13))
def test_state_and_energy_equal_qiskit(float64, depth):
    qiskit = pytest.importorskip("qiskit")
    from qiskit.quantum_info import Statevector

    n_qubits = (depth + 1) // 2  # every remainder by four, with and without fields
    problem = random_ising(n_qubits, fields=depth % 2 == 0)
    gammas, betas = random_angles(depth)
    circuit = qiskit.QuantumCircuit(n_qubits, global_phase=-0.7 * gammas.sum())
    circuit.h(range(n_qubits))
    for gamma, beta in zip(gammas, betas, strict=True):
        for i, j in itertools.combinations(range(n_qubits), 2):
            circuit.rzz(2 * gamma * problem.couplings[i, j], i, j)
        for i, field in enumerate([] if problem.fields is None else problem.fields):
            circuit.rz(2 * gamma * field, i)
        circuit.rx(2 * beta, range(n_qubits))
    expected = Statevector(circuit.reverse_bits())
    assert_allclose(qaoa.state(problem, gammas, betas), expected.data, atol=1e-12)
    energy = expected.probabilities() @ all_energies(problem)
    assert_allclose(qaoa.expectation(problem, gammas, betas), energy, atol=1e-12)


@pytest.mark.parametrize("fields", [False, True])
def test_large_float32_energy_and_gradient_equal_numpy(fields):
    problem, angles = random_ising(16, fields), random_angles(2) / 3
    values = all_energies(problem)
    energy, gradient = jax.value_and_grad(lambda a: qaoa.expectation(problem, *a))(angles)
    assert_allclose(energy, numpy_energy(values, *angles), atol=1e-4)
    expected = finite_differences(lambda a: numpy_energy(values, *a), angles)
    assert_allclose(gradient, expected, atol=1e-3)


def test_gradient_by_couplings_and_fields(float64):
    problem, angles = random_ising(3, fields=True), random_angles(3)

    def build(matrix):
        return qaoa.Ising(jnp.triu(matrix, 1), jnp.diag(matrix))

    matrix = problem.couplings + np.diag(problem.fields)
    gradient = jax.jit(jax.grad(lambda m: qaoa.expectation(build(m), *angles)))(matrix)
    expected = finite_differences(lambda m: numpy_energy(all_energies(build(m)), *angles), matrix)
    assert_allclose(gradient, expected, atol=1e-7)


@pytest.mark.parametrize("symmetric", [False, True])
def test_diagonal_probability_and_its_gradient(float64, symmetric):
    values, angles = np.random.default_rng(0).normal(size=8), random_angles(2)
    values = values + values[::-1] if symmetric else values
    problem = qaoa.Diagonal(values)
    assert problem.flip_symmetric == symmetric
    energy, gradient = jax.value_and_grad(qaoa.expectation)(problem, *angles)
    assert_allclose(energy, numpy_energy(values, *angles))
    expected = finite_differences(lambda v: numpy_energy(v, *angles), values)
    assert_allclose(gradient.values, expected, atol=1e-7)

    slopes = jax.jit(jax.grad(lambda a: qaoa.probabilities(problem, *a)[5]))(angles)
    expected = finite_differences(lambda a: abs(numpy_state(values, *a)[5]) ** 2, angles)
    assert_allclose(slopes, expected, atol=1e-7)


def test_gradient_memory_is_flat_in_depth():
    def scratch_bytes(depth):
        gradient = jax.jit(jax.grad(qaoa.expectation, argnums=(1, 2)))
        compiled = gradient.lower(random_ising(14), *random_angles(depth)).compile()
        return compiled.memory_analysis().temp_size_in_bytes

    assert scratch_bytes(40) < 1.05 * scratch_bytes(2)


def test_depth_one_closed_form_and_its_gradient(float64):
    problem, angles = random_ising(13, fields=True), random_angles(1) / 2
    values = all_energies(problem)
    energy, gradient = jax.value_and_grad(lambda a: qaoa.expectation(problem, *a))(angles)
    assert_allclose(energy, numpy_energy(values, *angles))
    expected = finite_differences(lambda a: numpy_energy(values, *a), angles)
    assert_allclose(gradient, expected, atol=1e-6)


def test_the_depth_one_gradient_where_a_cosine_vanishes(float64):
    problem = qaoa.Ising(np.triu(np.random.default_rng(0).choice([0, 0, 0, 1, -1], (13, 13)), 1))
    values, angles = all_energies(problem), np.array([[np.pi / 8], [0.3]])
    gradient = jax.grad(lambda a: qaoa.expectation(problem, *a))(angles)
    expected = finite_differences(lambda a: numpy_energy(values, *a), angles)
    assert_allclose(gradient, expected, atol=1e-6)


@pytest.mark.parametrize("n_qubits", [4, 100])
def test_landscape_of_a_ring(n_qubits):
    ring = np.roll(np.eye(n_qubits), 1, axis=1)
    gammas, betas = np.array([0.1, 0.3, 0.9]), np.array([0.2, 0.5])
    expected = n_qubits / 2 * np.outer(np.sin(4 * gammas), np.sin(4 * betas))
    assert_allclose(qaoa.landscape(qaoa.Ising(ring + ring.T), gammas, betas), expected, rtol=1e-4)


def test_angle_factors_and_offset():
    problem = qaoa.Ising([[0, 1], [0, 0]], offset=3.0)
    assert_allclose(qaoa.expectation(problem, [np.pi / 4], [np.pi / 8]), 4, atol=1e-5)


def test_best_cut_is_not_mirrored():
    edges = np.array([[0, 8, 2], [0, 0, 1], [0, 0, 0]])
    cut = qaoa.Ising(-edges / 2, offset=edges.sum() / 2)
    assert_array_equal(qaoa.brute_force(cut), [0, 1, 1])
    assert cut.energies([0, 1, 1]) == 10
    angles = qaoa.optimize(cut, 4)
    shots = qaoa.sample(cut, angles.gammas, angles.betas, 500, key=jax.random.key(0))
    outcomes, counts = np.unique(shots, axis=0, return_counts=True)
    assert sorted(outcomes[np.argsort(counts)[-2:]].tolist()) == [[0, 1, 1], [1, 0, 0]]


def test_zero_hamiltonian_gives_uniform_shots():
    problem = qaoa.Ising(np.zeros((3, 3)))
    angles = qaoa.optimize(problem, 4)
    assert angles.energy == 0
    assert_allclose(qaoa.probabilities(problem, angles.gammas, angles.betas), 1 / 8, rtol=1e-5)
    sampler = qaoa.simulated_sampler(jax.random.key(0))
    first, second = (sampler(problem, angles.gammas, angles.betas, 500) for _ in range(2))
    assert_allclose(np.mean(first, axis=0), 0.5, atol=0.1)
    assert not np.array_equal(first, second)


def test_shots_follow_their_probabilities():
    probabilities = np.zeros(2**14)
    probabilities[[1, 70, 9000, 16382]] = [0.1, 0.2, 0.3, 0.4]
    bits = np.asarray(sample_bits(jax.random.key(0), probabilities, 20_000))
    outcomes, counts = np.unique(bits @ 2 ** np.arange(14)[::-1], return_counts=True)
    assert_array_equal(outcomes, [1, 70, 9000, 16382])
    assert_allclose(counts / 20_000, [0.1, 0.2, 0.3, 0.4], atol=0.01)


@pytest.mark.parametrize("method", ["lbfgs", "nelder-mead"])
@pytest.mark.parametrize(("maximize", "scale"), [(True, 1e8), (False, 1e-8)])
def test_optimize_reaches_the_extreme_in_any_units(method, maximize, scale):
    values = scale * np.array([3.0, 1, 1, 3])
    angles = qaoa.optimize(qaoa.Diagonal(values), 1, maximize=maximize, optimizer=method)
    assert_allclose(angles.energy, scale * (3 if maximize else 1), rtol=1e-3)
    assert_allclose(numpy_energy(values, angles.gammas, angles.betas), angles.energy, rtol=1e-5)


@pytest.mark.parametrize(("n_qubits", "fields"), [(1, False), (5, True), (20, True)])
def test_brute_force_finds_both_extremes(n_qubits, fields):
    problem = random_ising(n_qubits, fields)
    values = all_energies(problem)
    for maximize, best in [(True, values.max()), (False, values.min())]:
        assert_allclose(problem.energies(qaoa.brute_force(problem, maximize=maximize)), best)
        diagonal = qaoa.Diagonal(values)
        assert diagonal.energies(qaoa.brute_force(diagonal, maximize=maximize)) == best


def test_brute_force_is_exact_on_knapsacks_with_large_penalties():
    bits = all_bits(12)
    for seed in range(10):
        rng = np.random.default_rng(seed)
        sizes, values = rng.integers(1, 10_000, 12), rng.integers(1, 100, 12)
        room, penalty = sizes[:6].sum(), 1000
        matrix = penalty * np.outer(sizes, sizes) - np.diag(2 * penalty * room * sizes + values)
        best = qaoa.brute_force(qaoa.qubo(matrix), maximize=False).astype(int)
        assert best @ matrix @ best == np.einsum("bi,ij,bj->b", bits, matrix, bits).min()


def test_large_integers_in_a_jax_array_keep_their_digits():
    assert_array_equal(qaoa.brute_force(qaoa.Diagonal(jnp.array([2**25, 2**25 + 1]))), [1])


@pytest.mark.parametrize("size", [5, 80])
@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_matrix, scipy.sparse.coo_array])
def test_qubo_and_maxcut_have_the_energies_that_define_them(size, form):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(size, size)) * (rng.random((size, size)) < 0.5)
    bits = rng.integers(2, size=(20, size))
    assert_allclose(
        qaoa.qubo(form(matrix)).energies(bits), np.sum(bits @ matrix * bits, 1), atol=1e-12
    )
    upper = np.triu(matrix)
    cuts = np.sum(upper * (bits[:, :, None] != bits[:, None]), axis=(1, 2))
    for graph in (upper, upper.T, upper + upper.T):
        assert_allclose(qaoa.maxcut(form(graph)).energies(bits), cuts, atol=1e-12)


def test_maxcut_reads_a_networkx_graph_in_the_order_of_its_nodes():
    nx = pytest.importorskip("networkx")
    graph = nx.MultiGraph([("c", "a", {"weight": 2.5}), ("a", "c"), ("a", "b"), ("b", "b")])
    graph.add_node("alone")
    sides = [[node for node, bit in zip(graph, bits, strict=True) if bit] for bits in all_bits(4)]
    cuts = [nx.cut_size(graph, side, weight="weight") for side in sides]
    assert_allclose(qaoa.maxcut(graph).energies(all_bits(4)), cuts)
    with pytest.raises(ValueError, match="undirected"):
        qaoa.maxcut(nx.DiGraph([(0, 1)]))


@pytest.mark.parametrize("odd", [{}, {(1,): 0.4, (0, 2, 3): -0.8}])
def test_terms_of_any_degree(float64, odd):
    terms = {(): 2, (0, 1, 3, 4): 0.7, (1, 2): 0.3, (2, 1): 0.2, (0, 0, 3, 2): -1} | odd
    problem, values, angles = qaoa.Polynomial(terms), term_values(terms, 5), random_angles(2)
    assert_allclose(problem.energies(all_bits(5)), values, atol=1e-12)
    assert_allclose(qaoa.state(problem, *angles), numpy_state(values, *angles), atol=1e-12)
    assert_allclose(problem.energies(qaoa.brute_force(problem)), values.max())
    assert_allclose(qaoa.energy_scale(problem), np.sqrt(values.var() / 5))


def test_a_search_on_many_terms_reports_the_energy_of_its_angles():
    rng = np.random.default_rng(0)
    terms = {qubits: rng.normal() for qubits in itertools.combinations(range(11), 4)}
    found = qaoa.optimize(qaoa.Polynomial(terms), 1)
    expected = numpy_energy(term_values(terms, 11), found.gammas, found.betas)
    assert_allclose(found.energy, expected, rtol=1e-4)


def scattered_copies(terms, size, n_copies):
    """Copies of a problem on shuffled qubits: too wide for a state, and with a known energy."""
    places = np.random.default_rng(0).permutation(size * n_copies).reshape(n_copies, size)
    wide = {tuple(copy[list(qubits)]): c for copy in places for qubits, c in terms.items()}
    return qaoa.Polynomial(wide, size * n_copies)


@pytest.mark.parametrize("density", [0.3, 0.9])
@pytest.mark.parametrize("gamma", [0.9, np.pi / 4])  # at π/4, many cosines are all but zero
def test_sparse_closed_form_with_triangles_and_a_hub(density, gamma):
    rng = np.random.default_rng(0)
    pairs = [p for p in itertools.combinations(range(9), 2) if not p[0] or rng.random() < density]
    terms = {pair: rng.choice([1, -1, 0.6]) for pair in pairs} | {(0,): 0.3, (4,): -0.7}
    problem, values = scattered_copies(terms, 10, 7), term_values(terms, 10)
    angles = np.array([[gamma], [0.3]])
    energy, gradient = jax.value_and_grad(lambda a: qaoa.expectation(problem, *a))(angles)
    assert_allclose(energy / 7, numpy_energy(values, *angles), atol=1e-4)
    expected = finite_differences(lambda a: numpy_energy(values, *a), angles)
    assert_allclose(gradient / 7, expected, atol=1e-4)


@pytest.mark.parametrize("extra", [{}, {(1, 2, 4): 0.5}])
def test_light_cones_equal_the_state_on_graphs_with_loops(extra):
    terms = {(0, 1): 0.9, (1, 2): -0.5, (0, 2): 0.7, (2, 3): 1.1, (3, 4): 0.4, (3,): 0.6} | extra
    problem, values, angles = scattered_copies(terms, 5, 7), term_values(terms, 5), random_angles(2)
    energy, gradient = jax.value_and_grad(lambda a: qaoa.expectation(problem, *a))(angles)
    assert_allclose(energy / 7, numpy_energy(values, *angles), atol=1e-4)
    expected = finite_differences(lambda a: numpy_energy(values, *a), angles)
    assert_allclose(gradient / 7, expected, atol=1e-4)


def test_light_cones_of_overlapping_cubic_terms_stay_local():
    def triples(size):
        return {(i, (i + 1) % size, (i + 2) % size): 1.0 for i in range(size)}

    for_each_term = numpy_energy(term_values(triples(10), 10), [0.3], [0.2]) / 10
    energy = qaoa.expectation(qaoa.Polynomial(triples(40)), [0.3], [0.2])
    assert_allclose(energy / 40, for_each_term, rtol=1e-4)


@pytest.mark.parametrize(("depth", "ratio"), [(1, 0.692450), (2, 0.755906)])
def test_wurtz_and_loves_ratios_on_a_cubic_graph_of_girth_six(depth, ratio):
    # The generalised Petersen graph G(34, 3)
    outer = np.arange(34)
    ends = (
        np.r_[outer, outer, outer + 34],
        np.r_[(outer + 1) % 34, outer + 34, (outer + 3) % 34 + 34],
    )
    graph = scipy.sparse.coo_array((np.ones(102), ends), (68, 68))
    assert_allclose(
        qaoa.optimize(qaoa.maxcut(graph + graph.T), depth).energy / 102, ratio, atol=2e-5
    )


def pauli(word, qubits, n_qubits):
    letters = dict(zip(qubits, word, strict=True))
    return pauli_matrix("".join(letters.get(qubit, "I") for qubit in range(n_qubits)))


def mixer_by_definition(mixer):
    """The start state on five qubits, and the generators that a mixer applies in turn."""
    bits = all_bits(5)
    if isinstance(mixer, qaoa.WarmStart):
        ones = np.array(mixer.probabilities)
        generator = sum(
            2 * np.sqrt(p * (1 - p)) * pauli("X", [q], 5) + (1 - 2 * p) * pauli("Z", [q], 5)
            for q, p in enumerate(ones)
        )
        return np.sqrt(np.where(bits, ones, 1 - ones).prod(axis=1)), [generator]
    start = bits.sum(1) == mixer.start if np.isscalar(mixer.start) else (bits == mixer.start).all(1)
    pairs = [(0, 1), (2, 3), (1, 2), (3, 4), (4, 0)]
    return start / start.sum() ** 0.5, [(pauli("XX", p, 5) + pauli("YY", p, 5)) / 2 for p in pairs]


@pytest.mark.parametrize(
    "mixer", [qaoa.WarmStart([0.1, 0.5, 0.8, 1, 0.3]), qaoa.XYRing(3), qaoa.XYRing([1, 0, 0, 1, 0])]
)
def test_mixers_their_gradients_and_their_circuits(float64, mixer):
    problem, angles = random_ising(5), random_angles(2)
    values, (start, generators) = all_energies(problem), mixer_by_definition(mixer)

    def expected(angles):
        state = start
        for gamma, beta in angles.T:
            state = state * np.exp(-1j * gamma * values)
            for generator in generators:
                state = scipy.linalg.expm(-1j * beta * generator) @ state
        return state

    assert_allclose(qaoa.state(problem, *angles, mixer=mixer), expected(angles), atol=1e-12)
    gradient = jax.grad(lambda a: qaoa.expectation(problem, *a, mixer=mixer))(angles)
    slopes = finite_differences(lambda a: np.abs(expected(a)) ** 2 @ values, angles)
    assert_allclose(gradient, slopes, atol=1e-7)
    state = np.eye(32)[0].reshape((2,) * 5)
    for gate in qaoa.circuit(problem, *angles, mixer=mixer).gates:
        matrix, places = gate.kind.operator, range(len(gate.wires))
        if gate.angle is not None:
            matrix = scipy.linalg.expm(-0.5j * gate.angle.args[0] * matrix)
        state = np.moveaxis(state, gate.wires, places)
        state = (matrix @ state.reshape(len(matrix), -1)).reshape(state.shape)
        state = np.moveaxis(state, places, gate.wires)
    assert_allclose(abs(np.vdot(state, expected(angles))), 1)


def test_a_warm_start_on_light_cones():
    pairs = qaoa.Polynomial({(2 * i, 2 * i + 1): 0.8 for i in range(20)})
    wide = qaoa.expectation(pairs, 0.4, 0.7, mixer=qaoa.WarmStart([0.2, 0.9] * 20))
    one = qaoa.expectation(
        qaoa.Polynomial({(0, 1): 0.8}), 0.4, 0.7, mixer=qaoa.WarmStart([0.2, 0.9])
    )
    assert_allclose(wide, 20 * one, rtol=1e-5)


@pytest.mark.parametrize("maximize", [True, False])
@pytest.mark.parametrize("name", ["cvar", "optimum", "own"])
def test_a_search_ends_where_its_objective_is_flat_and_better(float64, name, maximize):
    problem, sign = random_ising(5, fields=True), 1 if maximize else -1
    values = all_energies(problem)
    order = np.argsort(-sign * values)

    def cvar(chances):
        return np.diff(np.minimum(np.cumsum(chances[order]), 0.6), prepend=0) @ values[order] / 0.6

    objective, by_definition, direction = {
        "cvar": (qaoa.CVaR(0.6), cvar, sign),
        "optimum": ("optimum", lambda chances: chances[order[0]], 1),
        "own": (third_moment, lambda chances: chances @ values**3, sign),
    }[name]

    def value_at(angles):
        return by_definition(np.abs(numpy_state(values, *angles)) ** 2)

    usual = qaoa.optimize(problem, 1, maximize=maximize)
    found = qaoa.optimize(problem, 1, usual, objective, maximize=maximize)
    angles = np.array([found.gammas, found.betas])
    assert_allclose(found.history[0], value_at([usual.gammas, usual.betas]))
    assert_allclose([found.value, found.energy], [value_at(angles), numpy_energy(values, *angles)])
    assert direction * found.value > direction * found.history[0]
    for step in 0.02 * np.r_[np.eye(2), -np.eye(2)]:
        assert direction * value_at(angles + step[:, None]) < direction * found.value


def third_moment(probabilities, energies):
    return probabilities @ energies**3


def test_the_optimum_under_an_xy_mixer_is_the_best_string_of_its_weight():
    problem, mixer = qaoa.qubo(np.diag([1, 2, 3, 4])), qaoa.XYRing(2)
    found = qaoa.optimize(problem, 3, objective="optimum", mixer=mixer)
    chances = qaoa.probabilities(problem, found.gammas, found.betas, mixer=mixer)
    assert_allclose(found.value, chances[0b0011], rtol=1e-4)
    assert found.value > 0.5


def test_a_shallower_result_starts_a_deeper_search():
    problem = random_ising(5, fields=True)
    shallow = qaoa.optimize(problem, 1)
    repeated = np.repeat([shallow.gammas, shallow.betas], 2, axis=1)
    first = qaoa.optimize(problem, 2, shallow).history[0]
    assert_allclose(first, numpy_energy(all_energies(problem), *repeated), rtol=1e-4)


def test_a_batch_of_problems_equals_each_alone():
    problems, angles = [random_ising(11, seed=seed) for seed in range(2)], random_angles(2)
    batch = jax.tree.map(lambda *leaves: np.stack(leaves), *problems)
    step = jax.value_and_grad(lambda angles, problem: qaoa.expectation(problem, *angles))
    energies, gradients = jax.vmap(step, (None, 0))(angles, batch)
    for problem, energy, gradient in zip(problems, energies, gradients, strict=True):
        exact = partial(numpy_energy, all_energies(problem))
        assert_allclose(energy, exact(*angles), atol=1e-4)
        assert_allclose(gradient, finite_differences(lambda a, f=exact: f(*a), angles), atol=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qaoa.Ising(np.ones((2, 3))), "square"),
        (lambda: qaoa.Ising([[0, 0], [1, 0]]), "upper triangular or symmetric"),
        (lambda: qaoa.Ising([[0, np.nan], [0, 0]]), "NaN"),
        (lambda: qaoa.Ising(np.zeros((2, 2)), fields=[1]), "fields"),
        (lambda: qaoa.Ising(QUBO), "qaoa.qubo"),
        (lambda: qaoa.Ising(scipy.sparse.eye(100)), "qaoa.qubo"),
        (lambda: qaoa.Ising(scipy.sparse.eye(100, k=-1)), "upper triangular or symmetric"),
        (lambda: qaoa.qubo(np.nan * scipy.sparse.eye(100)), "NaN"),
        (lambda: qaoa.maxcut([[0, 1], [2, 0]]), "triangular or symmetric"),
        (lambda: qaoa.Polynomial({0: 1}), "tuples of qubits"),
        (lambda: qaoa.Polynomial({(-1,): 1}), "at least 0"),
        (lambda: qaoa.Polynomial({(3,): 1}, n_qubits=3), "at least 4"),
        (lambda: qaoa.WarmStart([0.5, 1.5]), "from 0 to 1"),
        (lambda: qaoa.state(random_ising(2), 1, 1, mixer=qaoa.WarmStart([0.5])), "for 2 qubits"),
        (lambda: qaoa.state(random_ising(2), 1, 1, mixer=qaoa.XYRing(3)), "3 ones among 2"),
        (lambda: qaoa.state(random_ising(2), 1, 1, mixer="xy"), "`mixer` must be"),
        (lambda: qaoa.CVaR(0), "alpha"),
        (lambda: qaoa.optimize(random_ising(2), 2, start=([1], [1])), "1 layer"),
        (lambda: qaoa.optimize(random_ising(2), 1, objective="cvar"), "`objective` must be"),
        (lambda: qaoa.optimize(random_ising(2), 1, objective=jnp.multiply), "one number"),
        (lambda: qaoa.optimize(ring(100), 1, objective=qaoa.CVaR()), "need the whole state"),
        (lambda: qaoa.sample(ring(100), 1, 1, 9, key=jax.random.key(0)), "need the whole state"),
        (lambda: qaoa.expectation(ring(100), 1, 1, mixer=qaoa.XYRing(5)), "Dicke"),
        (lambda: qaoa.Diagonal([1, 2, 3]), r"2\*\*m"),
        (lambda: qaoa.Diagonal([1j, 2]), "real numbers"),
        (lambda: qaoa.expectation(np.eye(2), [1], [1]), "Ising or a Diagonal"),
        (lambda: qaoa.expectation(random_ising(2), [1, 2], [1]), "one angle each"),
        (lambda: qaoa.probabilities(random_ising(50), [1], [1]), "too large to simulate"),
        (lambda: qaoa.optimize(random_ising(50), 2), "too large to simulate"),
        (lambda: qaoa.brute_force(random_ising(50)), "too many"),
        (lambda: random_ising(2).energies([1, -1]), "only 0 and 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
