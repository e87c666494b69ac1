"""Backends: local fakes, and a mock of the real service. Nothing here can open a connection."""

import socket
from types import SimpleNamespace
from unittest import mock

import jax
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.svm import SVC

import qjax
from qjax import interop
from tests import oracle

qiskit = pytest.importorskip("qiskit")
aer = pytest.importorskip("qiskit_aer")
runtime = pytest.importorskip("qiskit_ibm_runtime")
fakes = pytest.importorskip("qiskit_ibm_runtime.fake_provider")

SECRET = "made-up-token"
KEY = jax.random.key(0)
ROWS = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([[0], [20], [60]], 20, axis=0)
SMALL = {"coreset_size": 4, "depth": 1, "shots": 64}


def assert_native(circuit, target):
    for step in circuit.data:
        qubits = tuple(circuit.find_bit(qubit).index for qubit in step.qubits)
        assert target.instruction_supported(step.name, qubits), (step.name, qubits)


class Service:
    """Stands in for IBM's: keeps noiseless results by id, and fails when told to."""

    def __init__(self):
        self.device = mock.Mock(runtime.IBMBackend, target=fakes.FakeRomeV2().target, num_qubits=5)
        self.device.configure_mock(name="ibm_mock", service=self, token=SECRET)
        self.results, self.submitted, self.failures = {}, [], {}

    def backend(self, name):
        if name != self.device.name:
            raise qiskit.providers.QiskitBackendNotFoundError
        return self.device

    def backends(self):
        return [self.device]

    def run(self, work, shots):
        name = f"job{len(self.results)}"
        self.results[name] = aer.primitives.SamplerV2(seed=len(self.results)).run(work, shots=shots)
        self.submitted.append((*work[0], shots))
        return SimpleNamespace(job_id=lambda: name)

    def job(self, name):
        if name in self.failures:
            raise self.failures.pop(name)
        return self.results[name]


@pytest.fixture(autouse=True)
def service(monkeypatch, tmp_path):
    service = Service()

    def sampler(mode):
        """The local or the mock Sampler, which here refuses what a real device would."""
        inner = service if mode is service.device else runtime.Sampler(mode=mode)

        def run(work, shots):
            assert_native(work[0][0], mode.target)
            return inner.run(work, shots=shots)

        return SimpleNamespace(run=run, options=getattr(inner, "options", None))

    monkeypatch.setenv("QJAX_JOURNAL", str(tmp_path / "jobs"))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("opened a connection"))
    monkeypatch.setattr("qjax.interop._backends.QiskitRuntimeService", lambda: service)
    monkeypatch.setattr("qjax.interop._device.Sampler", sampler)
    return service


def turn_first_of_two():
    circuit = qiskit.QuantumCircuit(2, 2)
    circuit.ry(qiskit.circuit.Parameter("angle"), 0)
    circuit.measure([0, 1], [0, 1])
    return circuit


def test_local_shots_are_seeded_and_independent_between_rows():
    device, halves = interop.Device("fake_rome"), [[np.pi / 2]] * 2
    first, again = (device.sample(turn_first_of_two(), 2000, values=halves, key=KEY) for _ in "ab")
    assert not device.is_real
    np.testing.assert_array_equal(first, again)
    assert abs(np.corrcoef(first[:, :, 0])[0, 1]) < 0.1
    assert 0 < first[:, :, 1].mean() < 0.1  # readout noise on the idle qubit


def test_bloch_vectors_match_the_reduced_states(service):
    circuit = oracle.random_circuit(1, 4, 30)
    kernel, (params, x) = qjax.ProjectedKernel(circuit, [3, 0, 1]), oracle.inputs(circuit, 3)
    vectors = interop.measure_bloch_vectors(kernel, params, x, "ibm_mock", shots=8000)
    rhos = np.stack([oracle.reduced(oracle.states(circuit, params, x), [q]) for q in (3, 0, 1)], 1)
    exact = [2 * rhos[..., 1, 0].real, 2 * rhos[..., 1, 0].imag, 2 * rhos[..., 0, 0].real - 1]
    np.testing.assert_allclose(vectors, np.stack(exact, axis=2), atol=0.04)
    ((native, values, _),) = service.submitted
    cost = interop.bloch_cost(kernel, params, x, "ibm_mock", shots=8000)
    assert cost == interop.Cost(1, 9, 72_000, native.count_ops()["cx"])
    assert len(values) == 9


def test_a_pruned_parity_model_classifies_on_a_noisy_backend():
    x, y = qjax.datasets.parity(KEY, 120)
    kernel = qjax.ProjectedKernel(qjax.brickwork(8, 1))
    small = qjax.prune(qjax.train(kernel, x[:80], y[:80], key=KEY), top=1)
    vectors = interop.measure_bloch_vectors(
        small.kernel, small.params, small.inputs(x), "fake_rome", shots=128, key=KEY
    )
    train = qjax.bloch_gram(small.kernel, vectors[:80], shots=128, repair=True)
    test = qjax.bloch_gram(small.kernel, vectors[80:], vectors[:80], shots=128)
    assert SVC(kernel="precomputed").fit(train, y[:80]).score(test, y[80:]) >= 0.95


@pytest.mark.parametrize("shots", [1000, 3000])
def test_large_work_is_split_and_put_back_in_order(service, monkeypatch, shots):
    monkeypatch.setattr("qjax.interop._device._MOST_EXECUTIONS", 2500)
    device, flips = interop.Device("ibm_mock"), np.array([1, 1, 0, 1, 0])
    bits = device.sample(turn_first_of_two(), shots, values=np.pi * flips[:, None])
    assert (bits == np.stack([flips, 0 * flips], axis=1)[:, None]).all()
    sizes = [len(values) * taken for _, values, taken in service.submitted]
    assert max(sizes) <= 2500
    cost = device.cost(turn_first_of_two(), shots, n_rows=5)
    assert (cost.jobs, cost.shots) == (len(sizes), sum(sizes))


@pytest.mark.parametrize(
    ("failure", "message", "n_jobs"),
    [
        (runtime.RuntimeJobFailureError("too hot"), "job0 .* failed.*too hot", 2),
        (ConnectionError(SECRET), "Lost contact with job job0", 1),
    ],
)
def test_only_a_failed_job_is_paid_for_again(service, failure, message, n_jobs):
    service.failures["job0"] = failure
    with pytest.raises(RuntimeError, match=message) as caught:
        interop.Device("ibm_mock").sample(turn_first_of_two(), 10, values=[[1.0]])
    assert SECRET not in str(caught.value)
    for repeat in range(2):  # once a run has ended, the same request takes new shots
        interop.Device("ibm_mock").sample(turn_first_of_two(), 10, values=[[1.0]])
        assert len(service.submitted) == n_jobs + repeat


def test_qiskits_own_sampler_encodes_the_job_for_the_service(service, monkeypatch, tmp_path):
    monkeypatch.setattr("qjax.interop._device.Sampler", runtime.Sampler)
    rome, remote = fakes.FakeRomeV2(), mock.Mock(is_local=False)
    remote._run.return_value.job_id.return_value = "queued"
    remote.job.side_effect = KeyboardInterrupt
    monkeypatch.setattr(runtime.IBMBackend, "target", rome.target)
    monkeypatch.setattr(runtime.IBMBackend, "properties", lambda *_, **__: rome.properties())
    backend = runtime.IBMBackend(rome.configuration(), remote, mock.Mock())
    with pytest.raises(KeyboardInterrupt):
        interop.Device(backend).sample(turn_first_of_two(), 77, values=[[1.0], [2.0]])
    assert remote._run.call_args.kwargs["inputs"]["quantum_program"]["shots"] == 77
    assert [path.read_text() for path in (tmp_path / "jobs").iterdir()] == ["queued"]


def test_nothing_is_submitted_that_cannot_be_recorded(service, tmp_path):
    (blocked := tmp_path / "file").touch()
    with pytest.raises(ValueError, match="Cannot write the job journal"):
        interop.Device("ibm_mock", journal=blocked).sample(turn_first_of_two(), 10, values=[[1.0]])
    assert not service.submitted


def test_a_backend_that_cannot_be_found(monkeypatch):
    with pytest.raises(ValueError, match=r"Unknown backend 'fake_roma'. Did you mean 'fake_rome'"):
        interop.Device("fake_roma")
    with pytest.raises(ValueError, match="This account has: ibm_mock"):
        interop.Device("ibm_nowhere")
    for failure, kind, message in [
        (runtime.accounts.AccountNotFoundError(), ValueError, "needs an IBM Quantum account"),
        (runtime.accounts.InvalidAccountError(SECRET), RuntimeError, "Could not reach"),
    ]:
        failing = mock.Mock(side_effect=failure)
        monkeypatch.setattr("qjax.interop._backends.QiskitRuntimeService", failing)
        with pytest.raises(kind, match=message) as caught:
            interop.Device("ibm_mock")
        assert SECRET not in str(caught.value)
        assert caught.value.__suppress_context__


def test_clustering_on_a_fake_backend():
    model = qjax.CoresetKMeans(3, backend="fake_rome", random_state=0, **SMALL).fit(ROWS)
    groups = ROWS.reshape(3, 20, 2)
    assert model.inertia_ == pytest.approx(20 * groups.var(axis=1).sum(), rel=0.05)
    np.testing.assert_array_equal(
        clone(model).fit(ROWS).splits_[1].rounds[0].shots, model.splits_[1].rounds[0].shots
    )


@pytest.mark.parametrize("random_state", [None, 0])
def test_an_interrupted_fit_collects_its_jobs(service, tmp_path, random_state):
    model = qjax.CoresetKMeans(3, backend="ibm_mock", random_state=random_state, **SMALL)
    service.failures["job2"] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        clone(model).fit(ROWS)
    saved = [path.read_text() for path in (tmp_path / "jobs").iterdir()]
    assert sorted(text for text in saved if not text.isdigit()) == ["job0", "job1", "job2"]

    model.fit(ROWS)
    assert len(service.submitted) == sum(len(split.rounds) for split in model.splits_)
    assert not list((tmp_path / "jobs").iterdir())
    cost = model.backend_cost()
    assert cost == interop.Cost(jobs=16, circuits=16, shots=16 * 64, two_qubit_gates=15)
    assert max(native.count_ops()["cx"] for native, *_ in service.submitted) == 15


def test_a_fitted_model_keeps_only_the_name_of_its_backend(service):
    model = qjax.CoresetKMeans(backend=interop.Device(service.device), random_state=0, **SMALL)
    assert clone(model).fit(ROWS).__getstate__()["backend"] == "ibm_mock"
    assert model.__getstate__()["backend"] == "ibm_mock"
    assert isinstance(model.backend, interop.Device)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"coreset_size": 6}, "too small: it has 5 qubits"),
        ({"solver": "exact"}, "exact solver"),
        ({"objective": 2}, "Ising"),
        ({"sampler": print}, "not both"),
    ],
)
def test_a_fit_that_cannot_run_submits_nothing(service, options, message):
    with pytest.raises(ValueError, match=message):
        qjax.CoresetKMeans(backend="ibm_mock", **SMALL | options).fit(ROWS)
    assert not service.submitted
