import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from qjax import qaoa
from qjax.simulator.register._sampling import sample_bits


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


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qaoa.Ising(np.ones((2, 3))), "square"),
        (lambda: qaoa.Ising([[0, 0], [1, 0]]), "upper triangular or symmetric"),
        (lambda: qaoa.Ising([[0, np.nan], [0, 0]]), "NaN"),
        (lambda: qaoa.Ising(np.eye(2), fields=[1]), "fields"),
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
