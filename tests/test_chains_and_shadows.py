import itertools

import jax
import numpy as np
import pytest

import qjax
from qjax import Circuit, FidelityKernel, ProjectedKernel, States, brickwork
from qjax.kernels._internal import embed_on_host
from tests import oracle

KEY = jax.random.key(0)


def random_chains(n_states, n_sites, most=5):
    """Bonds differ between sites and between states, and no site is canonical."""
    random, chains = np.random.default_rng(0), []
    for _ in range(n_states):
        bonds = [1, *random.integers(1, most + 1, n_sites - 1), 1]
        sites = [random.normal(size=(a, 2, b, 2)) @ [1, 1j] for a, b in itertools.pairwise(bonds)]
        sites[1] /= np.sqrt(oracle.chain_overlap(sites, sites).real)
        chains.append(sites)
    return chains


def vectors_of(chains):
    def vector(sites):
        whole = np.ones((1, 1))
        for site in sites:
            whole = (whole @ site.reshape(len(site), -1)).reshape(-1, site.shape[2])
        return whole.ravel()

    return np.array([vector(sites) for sites in chains])


def exact_term_grams(kernel, params, vectors):
    evolved = vectors @ oracle.unitary(kernel.circuit, params).T
    return oracle.reduced_grams(evolved, kernel.subsystems)


def test_chains_under_a_circuit_equal_pennylane(float64):
    kernel, chains = (
        ProjectedKernel(brickwork(6, 2, n_features=0), [0, (4, 2)]),
        random_chains(4, 6),
    )
    params, states = oracle.inputs(kernel.circuit, 1)[0], States.chains(chains)
    expected = exact_term_grams(kernel, params, vectors_of(chains)).mean(axis=0)
    np.testing.assert_allclose(qjax.gram(kernel, params, states), expected, atol=1e-10)
    reduced = qjax.reduced_states(Circuit(2), {}, states[1:].on([5, 1]), (0, 1))
    np.testing.assert_allclose(reduced, oracle.reduced(vectors_of(chains[1:]), (5, 1)), atol=1e-10)
    oracle.assert_gradient(lambda p: qjax.alignment(kernel, p, states, [0, 1, 1, 0]), params)


@pytest.mark.parametrize("most", [2, 7])
def test_the_fidelity_kernel_on_chains_and_vectors(most, float64):
    chains, kernel = random_chains(5, 6, most), FidelityKernel(Circuit(6))
    vectors = vectors_of(chains)
    expected = abs(vectors.conj() @ vectors.T) ** 2
    dense, linked = States(vectors), States.chains(chains)
    for first, second in [(dense, None), (linked, None), (linked, dense)]:
        np.testing.assert_allclose(qjax.gram(kernel, {}, first, second), expected, atol=1e-10)
    narrow = random_chains(2, 6, 1)
    across = abs(vectors_of(narrow).conj() @ vectors.T) ** 2
    np.testing.assert_allclose(
        qjax.gram(kernel, {}, States.chains(narrow), linked), across, atol=1e-10
    )
    y = np.arange(5.0)
    assert qjax.alignment(kernel, {}, linked, y) == pytest.approx(oracle.alignment(expected, y))


def test_a_long_chain_in_a_wild_gauge():
    chains = random_chains(2, 80, 3)
    expected = abs(oracle.chain_overlap(*chains)) ** 2
    chains[0] = [site * (1e30 if at < 40 else 1e-30) for at, site in enumerate(chains[0])]
    matrix = qjax.gram(FidelityKernel(Circuit(80)), {}, States.chains(chains))
    np.testing.assert_allclose(matrix, [[1, expected], [expected, 1]], rtol=1e-3)


def test_chains_from_tenpy():
    tenpy = pytest.importorskip("tenpy")
    sites = [tenpy.SpinHalfSite(conserve="Sz")] * 4
    psi = tenpy.MPS.from_singlets(sites[0], 4, [(0, 3)], lonely=[1, 2], unit_cell_width=4)
    order = np.argsort(sites[0].perm)  # TeNPy sorts the basis by charge; up is |0> here
    arrays = [psi.get_B(at).transpose(["vL", "p", "vR"]).to_ndarray()[:, order] for at in range(4)]
    values = [qjax.expectation(Circuit(4), {}, States.chains([arrays]), w) for w in ("X0 X3", "Z1")]
    theirs = [
        psi.correlation_function("Sp", "Sm", [0], [3])[0, 0] * 2,
        psi.expectation_value("Sigmaz")[1],
    ]
    np.testing.assert_allclose(np.ravel(values), theirs, atol=1e-6)


@pytest.mark.parametrize(
    ("states", "message"),
    [
        ([], "one or more chains"),
        ([[np.ones((1, 3, 1))]], r"states\[0\]\[0\].*\(left, 2, right\)"),
        ([np.eye(2)[:1, :, None]], "a list of states"),
        ([[np.ones((1, 2, 2)), np.ones((3, 2, 1))]], "left bond of 3, and needs 2"),
        ([[np.ones((1, 2, 2))]], "right bond of 1"),
        ([[np.ones((1, 2, 1))]], "norm 1, but 1.414"),
        ([[np.zeros((1, 2, 1))]], "it is zero"),
        ([[np.full((1, 2, 1), np.nan)]], "NaN"),
        ([[np.eye(2)[:1, :, None]] * n for n in (2, 3)], r"lengths \[2, 3\]"),
    ],
)
def test_bad_chains(states, message):
    with pytest.raises(ValueError, match=message):
        States.chains(states)


@pytest.mark.parametrize("form", ["chains", "vectors", "mixed"])
def test_drawn_snapshots_estimate_the_state_as_pennylane_does(form):
    qml = pytest.importorskip("pennylane")
    chains = random_chains(2, 4)
    vectors = vectors_of(chains)
    states = {
        "chains": States.chains(chains),
        "vectors": States(vectors),
        "mixed": States(oracle.reduced(vectors, range(3))),
    }[form]
    bits, recipes = qjax.sample_shadows(states, key=KEY, snapshots=20_001)
    found = qjax.reduced_states(Circuit(states.n_qubits), {}, States.shadows(bits, recipes), (2, 0))
    np.testing.assert_allclose(found, oracle.reduced(vectors, (2, 0)), atol=0.03)
    theirs = qml.ClassicalShadow(bits[1], recipes[1]).global_snapshots([2, 0]).mean(axis=0)
    np.testing.assert_allclose(found[1], theirs, atol=1e-5)


def test_everything_on_shadows_is_unbiased():
    """With 40 snapshots, multiplying an estimate by itself would be off by several errors."""
    kernel, chains = ProjectedKernel(brickwork(2, 1, n_features=0)), random_chains(6, 2, 1)
    params, y = oracle.inputs(kernel.circuit, 1)[0], np.array([1.0, 1, 1, -1, -1, -1])
    grams = exact_term_grams(kernel, params, vectors_of(chains))
    centred = oracle.centre(grams)
    bits, recipes = qjax.sample_shadows(States.chains(chains), key=KEY, snapshots=40 * 400)
    draws = []
    for part in np.split(np.arange(bits.shape[1]), 400):
        shadows = States.shadows(bits[:, part], recipes[:, part])
        rows = kernel.prepare(shadows)
        estimates = kernel.for_rows(rows)
        embedded = embed_on_host(estimates, params, rows)
        overlaps = estimates.term_overlaps(embedded, y[:, None], True)
        matrices = (
            qjax.gram(kernel, params, shadows),
            qjax.gram(kernel, params, shadows[:2], shadows),
        )
        draws.append(np.concatenate([np.ravel(part) for part in (*matrices, *overlaps)]))
    exact = [
        grams.mean(0),
        grams.mean(0)[:2],
        y @ centred @ y / 36,
        np.einsum("aij,bij->ab", centred, centred) / 36,
    ]
    errors = np.mean(draws, axis=0) - np.concatenate([np.ravel(part) for part in exact])
    assert np.all(abs(errors) < 4 * np.std(draws, axis=0) / np.sqrt(400))


def test_the_alignment_of_shadows_is_not_shrunk_by_their_noise(float64):
    kernel, chains = ProjectedKernel(brickwork(4, 1, n_features=0)), random_chains(150, 4, 2)
    params, vectors = oracle.inputs(kernel.circuit, 1)[0], vectors_of(chains)
    grams = exact_term_grams(kernel, params, vectors)
    y = np.linalg.eigh(oracle.centre(grams[2]))[1][:, -1]
    shadows = States.shadows(*qjax.sample_shadows(States(vectors), key=KEY, snapshots=200))
    expected = oracle.alignment(grams.mean(axis=0), y)
    assert qjax.alignment(kernel, params, shadows, y) == pytest.approx(expected, abs=0.025)
    assert qjax.solve_weights(kernel, params, shadows, y).argmax() == 2
    oracle.assert_gradient(lambda p: qjax.alignment(kernel, p, shadows[:8], y[:8]), params)


def test_the_shadow_kernel_follows_its_definition():
    qml = pytest.importorskip("pennylane")
    bits, recipes = qjax.sample_shadows(States.chains(random_chains(3, 4)), key=KEY, snapshots=7)
    local = np.array(
        [qml.ClassicalShadow(*pair).local_snapshots() for pair in zip(bits, recipes, strict=False)]
    )
    traces = np.einsum("ntqab,muqba->nmtu", local, local).real / 4
    expected = np.exp(0.5 * np.exp(0.8 * traces).mean(axis=(2, 3)))
    shadows = States.shadows(bits, recipes)
    np.testing.assert_allclose(qjax.shadow_gram(shadows, tau=0.5, gamma=0.8), expected, rtol=1e-5)
    np.testing.assert_allclose(
        qjax.shadow_gram(shadows[:1], shadows, tau=0.5, gamma=0.8), expected[:1], rtol=1e-5
    )


def test_bad_shadows():
    zeros = np.zeros((2, 50, 8), int)
    for bits, recipes, message in [
        (zeros[0], zeros[0], r"\(states, snapshots, qubits\)"),
        (zeros, zeros[:, :9], r"\(2, 50, 8\) and \(2, 9, 8\)"),
        (zeros - 1, zeros, r"`bits` must be 0 .* got -1"),
        (zeros, zeros + 3, r"`recipes` must be .* got 3 at \[0, 0, 0\]"),
    ]:
        with pytest.raises(ValueError, match=message):
            States.shadows(bits, recipes)
    shadows, circuit = States.shadows(zeros, zeros), brickwork(8, 2, n_features=0)
    with pytest.raises(ValueError, match=r"50 snapshots .* cone of 4 qubits, .* at least 81"):
        qjax.gram(ProjectedKernel(circuit), circuit.init(KEY), shadows)
    with pytest.raises(ValueError, match="whole pure states"):
        qjax.gram(FidelityKernel(Circuit(8)), {}, shadows)
