"""Backends: local fakes, and a mock of the real service. Nothing here can open a connection."""

import copy
import pickle
import socket
from functools import partialmethod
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
BasicSimulator = pytest.importorskip("qiskit.providers.basic_provider").BasicSimulator
ApiError = pytest.importorskip("qiskit_ibm_runtime.api.exceptions").RequestsApiError

RESULT, AS_IT_IS = runtime.RuntimeJobV2.result, [mock.Mock(is_applicable=lambda _: False)]
SECRET = "made-up-token"
KEY = jax.random.key(0)
ROWS = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([[0], [20], [60]], 20, axis=0)
SMALL = {"coreset_size": 4, "depth": 1, "shots": 64}


def assert_native(circuit, target):
    for step in circuit.data:
        qubits = tuple(circuit.find_bit(qubit).index for qubit in step.qubits)
        assert target.instruction_supported(step.name, qubits), (step.name, qubits)


class Client:
    """Stands in for the HTTP client under IBM's own service, backend, Sampler and job classes.

    It keeps noiseless results, and raises what `failures` holds for a call, once.
    """

    _instance = "instance"

    def __init__(self):
        self.results, self.submitted, self.requests, self.failures = {}, [], {}, {}
        self.last_work = None

    def fail(self, *call):
        if call in self.failures:
            raise self.failures.pop(call)

    def program_run(self, **request):
        self.fail("send")
        name, (pubs, shots) = f"job{len(self.results)}", self.last_work
        sampler = aer.primitives.SamplerV2(seed=len(self.results))
        self.results[name] = sampler.run(pubs, shots=shots).result()
        self.requests[name] = request
        self.submitted.append((*pubs[0], shots))
        self.fail("reply")
        return {"id": name, "backend": "ibm_mock"}

    def job_get(self, job_id, **_):
        self.fail("job", job_id)
        return {"id": job_id, "state": {"status": "Completed"}, "program": {"id": "executor"}}

    def jobs_get(self, job_tags, **_):
        self.fail("search")
        names = [name for name, r in self.requests.items() if set(job_tags) <= set(r["job_tags"])]
        return {"jobs": [self.job_get(name) for name in names], "count": len(names)}

    def job_results(self, job_id):
        self.fail("result", job_id)
        return self.results[job_id]


@pytest.fixture(autouse=True)
def client(monkeypatch, tmp_path):
    client, rome = Client(), fakes.FakeRomeV2()
    service = object.__new__(runtime.QiskitRuntimeService)
    service._active_api_client, service._api_clients = client, {client._instance: client}
    service._channel, service._check_instance_usage = "ibm_quantum_platform", lambda: None
    monkeypatch.setattr(runtime.IBMBackend, "target", rome.target)
    monkeypatch.setattr(runtime.IBMBackend, "properties", lambda *_, **__: rome.properties())
    monkeypatch.setattr(runtime.IBMBackend, "status", lambda _: mock.Mock(status_msg="active"))
    client.backend = runtime.IBMBackend(rome.configuration(), service, client, client._instance)
    client.backend.name = "ibm_mock"

    def find(name):
        if name != "ibm_mock":
            raise qiskit.providers.QiskitBackendNotFoundError
        return client.backend

    service.backend, service.backends = find, lambda: [client.backend]
    send = runtime.Sampler.run

    def run(sampler, pubs, shots):
        assert_native(pubs[0][0], rome.target)
        client.last_work = pubs, shots
        return send(sampler, pubs, shots=shots)

    monkeypatch.setattr(runtime.Sampler, "run", run)
    monkeypatch.setattr(runtime.RuntimeJobV2, "result", partialmethod(RESULT, decoder=AS_IT_IS))
    monkeypatch.setenv("QJAX_JOURNAL", str(tmp_path / "jobs"))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("opened a connection"))
    monkeypatch.setattr("qjax.interop._backends.QiskitRuntimeService", lambda: service)
    return client


class Provider(qiskit.providers.BackendV2):
    """Another company's device. It gives counts only, two circuits at a time."""

    max_circuits = 2
    target = fakes.FakeLimaV2().target

    def __init__(self, fail_at=None):
        super().__init__(name="elsewhere")
        self.calls, self.fail_at = [], fail_at

    @classmethod
    def _default_options(cls):
        return qiskit.providers.Options(shots=1)

    def run(self, circuits, shots):
        if len(self.calls) == self.fail_at:
            raise KeyboardInterrupt
        self.calls.append(len(circuits))
        for circuit in circuits:
            assert_native(circuit, self.target)
        return aer.AerSimulator().run(circuits, shots=shots)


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


def test_bloch_vectors_match_the_reduced_states(client):
    circuit = oracle.random_circuit(1, 4, 30)
    kernel, (params, x) = qjax.ProjectedKernel(circuit, [3, 0, 1]), oracle.inputs(circuit, 3)
    vectors = interop.measure_bloch_vectors(kernel, params, x, "ibm_mock", shots=8000)
    rhos = np.stack([oracle.reduced(oracle.states(circuit, params, x), [q]) for q in (3, 0, 1)], 1)
    exact = [2 * rhos[..., 1, 0].real, 2 * rhos[..., 1, 0].imag, 2 * rhos[..., 0, 0].real - 1]
    np.testing.assert_allclose(vectors, np.stack(exact, axis=2), atol=0.04)
    ((native, values, _),) = client.submitted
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
def test_large_work_is_split_and_put_back_in_order(client, monkeypatch, shots):
    monkeypatch.setattr("qjax.interop._device._MOST_EXECUTIONS", 2500)
    device, flips = interop.Device("ibm_mock"), np.array([1, 1, 0, 1, 0])
    bits = device.sample(turn_first_of_two(), shots, values=np.pi * flips[:, None])
    assert (bits == np.stack([flips, 0 * flips], axis=1)[:, None]).all()
    sizes = [len(values) * taken for _, values, taken in client.submitted]
    assert max(sizes) <= 2500
    cost = device.cost(turn_first_of_two(), shots, n_rows=5)
    assert (cost.jobs, cost.shots) == (len(sizes), sum(sizes))


def sample_once(device="ibm_mock"):
    return interop.Device.of(device).sample(turn_first_of_two(), 10, values=[[np.pi]])


@pytest.mark.parametrize(
    ("call", "failure", "message", "n_jobs"),
    [
        (("send",), ApiError("no quota left", 403), "did not confirm.*no quota left", 1),
        (("send",), KeyboardInterrupt(), None, 1),
        (("reply",), ApiError("timed out"), "did not confirm.*tag, qjax-", 1),
        (("reply",), ConnectionError(SECRET), "did not confirm.*ConnectionError", 1),
        (("reply",), KeyboardInterrupt(), None, 1),
        (("job", "job0"), ConnectionError(SECRET), "job0 .* could not be read.* delete /", 1),
        (("job", "job0"), ApiError("", 404), "job0 .* unknown to this account.* afresh", 2),
        (("result", "job0"), ApiError("", 503), "job0 .* could not be read", 1),
        (("result", "job0"), ApiError("", 404), "no longer has its result.* afresh", 2),
        (("result", "job0"), runtime.RuntimeJobFailureError("too hot"), "failed: too hot", 2),
    ],
)
def test_only_a_job_that_is_lost_for_good_is_paid_again(client, call, failure, message, n_jobs):
    client.failures[call] = failure
    with pytest.raises(RuntimeError if message else KeyboardInterrupt, match=message) as caught:
        sample_once()
    assert SECRET not in str(caught.value)
    for repeat in range(2):  # once a run has ended, the same request takes new shots
        assert (sample_once() == [1, 0]).all()
        assert len(client.submitted) == n_jobs + repeat


def test_an_empty_result_is_named_and_sent_afresh(client):
    with (
        mock.patch.object(client, "job_results", return_value=""),
        pytest.raises(RuntimeError, match=r"job0 .* result is empty.* afresh"),
    ):
        sample_once()
    assert (sample_once() == [1, 0]).all()
    assert len(client.submitted) == 2


def test_nothing_is_sent_while_an_unconfirmed_job_cannot_be_looked_up(client):
    client.failures = {("reply",): ApiError("timed out"), ("search",): ConnectionError(SECRET)}
    for message in ("did not confirm", "nothing was sent"):
        with pytest.raises(RuntimeError, match=message):
            sample_once()
    sample_once()
    assert len(client.submitted) == 1


def test_a_retry_inside_one_run_pays_once(client, tmp_path):
    client.failures["job", "job0"] = ConnectionError()
    device = interop.Device("ibm_mock")
    with device.journal.run():
        with pytest.raises(RuntimeError, match="could not be read"):
            sample_once(device)
        sample_once(device)
    assert len(client.submitted) == 1
    assert not list((tmp_path / "jobs").iterdir())


def test_a_job_carries_a_time_limit_and_the_users_options(client):
    device = interop.Device("ibm_mock")
    cost = device.cost(turn_first_of_two(), 20_000, n_rows=2)
    assert cost.qpu_seconds == pytest.approx(16)
    assert "about 16 QPU seconds" in str(cost)
    device.sample(turn_first_of_two(), 20_000, values=[[1.0], [2.0]])
    assert client.requests["job0"]["max_execution_time"] == 3 * 16 + 20
    assert client.requests["job0"]["params"]["quantum_program"]["shots"] == 20_000

    options = {
        "max_execution_time": 7,
        "environment": {"job_tags": ["mine"]},
        "execution": {"rep_delay": 0.0004},
    }
    device = interop.Device("ibm_mock", options=options)
    sample_once(device), sample_once(device)
    first, second = client.requests["job1"], client.requests["job2"]
    assert first["max_execution_time"] == 7
    assert first["params"]["options"]["rep_delay"] == 0.0004
    assert len(second["job_tags"]) == 2
    assert set(first["job_tags"]) & set(second["job_tags"]) == {"mine"}


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("ibm_mock", {"twirl": True}, "twirl"),
        ("ibm_mock", {"default_shots": 5}, "cannot set default_shots"),
        ("fake_rome", {"max_execution_time": 5}, "would ignore"),
    ],
)
def test_options_that_would_have_no_effect_are_refused(name, options, message):
    with pytest.raises(ValueError, match=message):
        interop.Device(name, options=options)


def test_another_providers_backend_runs_the_jobs_and_each_only_once():
    flips, interrupted, resumed = np.array([1, 0, 0, 1, 1]), Provider(fail_at=2), Provider()
    work = {"circuit": turn_first_of_two(), "shots": 9, "values": np.pi * flips[:, None]}
    with pytest.raises(KeyboardInterrupt):
        interop.Device(interrupted).sample(**work)
    device = interop.Device(resumed)
    assert (device.sample(**work) == np.stack([flips, 0 * flips], axis=1)[:, None]).all()
    assert (interrupted.calls, resumed.calls) == ([2, 2], [1])
    assert device.is_real
    assert device.cost(turn_first_of_two(), 9, n_rows=5).jobs == 3


@pytest.mark.parametrize("backend", ["ibm_mock", "fake_rome", Provider(), aer.AerSimulator()])
def test_bit_i_is_classical_bit_i(backend):
    bits = [qiskit.circuit.Clbit() for _ in range(5)]
    circuit = qiskit.QuantumCircuit(qiskit.QuantumRegister(3), bits)
    circuit.add_register(qiskit.ClassicalRegister(name="late", bits=[bits[4], bits[3]]))
    circuit.add_register(qiskit.ClassicalRegister(name="early", bits=[bits[1]]))
    circuit.x([0, 2])
    circuit.measure([0, 1, 2], [3, 1, 0])
    shots = interop.Device(backend).sample(circuit, 200, key=KEY)
    assert shots[0].mean(axis=0).round().tolist() == [1, 0, 0, 1, 0]


def test_values_follow_their_parameters_when_the_transpiler_drops_one():
    circuit, (unused, used) = qiskit.QuantumCircuit(1, 1), qiskit.circuit.ParameterVector("a", 2)
    circuit.global_phase = unused
    circuit.rx(used, 0)
    circuit.measure(0, 0)
    device = interop.Device(aer.AerSimulator())
    assert device.sample(circuit, 5, values=[[0, np.pi], [np.pi, 0]]).mean((1, 2)).tolist() == [
        1,
        0,
    ]
    with pytest.raises(ValueError, match="NaN"):
        device.sample(circuit, 5, values=[[0, np.nan]])


def test_a_fake_has_the_noise_of_aers_model_of_the_whole_device():
    circuit = qiskit.QuantumCircuit(3, 3)
    circuit.x(0)
    for _ in range(9):
        circuit.cx([0, 1], [1, 2])
    circuit.measure(range(3), range(3))
    device, shots = interop.Device("fake_rome"), 40_000
    ours = np.bincount(device.sample(circuit, shots, key=KEY)[0] @ [1, 2, 4]) / shots
    whole = aer.AerSimulator.from_backend(device.backend)
    counts = whole.run(device.transpile(circuit), shots=shots, seed_simulator=0).result()
    theirs = [counts.get_counts().int_outcomes()[outcome] / shots for outcome in range(8)]
    assert max(theirs) < 0.95
    np.testing.assert_allclose(ours, theirs, atol=0.008)


def test_a_device_pickles_as_itself_or_refuses(client, tmp_path):
    noisy = aer.AerSimulator(noise_model=aer.noise.NoiseModel())
    noisy.options.noise_model.add_all_qubit_readout_error([[0, 1], [1, 0]])
    assert (sample_once(pickle.loads(pickle.dumps(interop.Device(noisy)))) == [0, 1]).all()

    named = interop.Device("ibm_mock", journal=tmp_path / "own", options={"max_execution_time": 9})
    again = pickle.loads(pickle.dumps(named))
    sample_once(again)
    assert again.journal.directory == tmp_path / "own"
    assert client.requests["job0"]["max_execution_time"] == 9
    for connected in map(interop.Device, (client.backend, Provider())):
        assert copy.deepcopy(connected) is connected
        with pytest.raises(TypeError, match=r"Cannot pickle the backend.* by name"):
            pickle.dumps(connected)


@pytest.mark.parametrize(("backend", "n_jobs"), [("fake_sherbrooke", 8), ("ibm_mock", 15)])
def test_a_wide_kernel_is_measured_in_narrow_circuits(backend, n_jobs):
    kernel, device = qjax.ProjectedKernel(qjax.brickwork(30, 2)), interop.Device(backend)
    params, x = oracle.inputs(kernel.circuit, 2)
    vectors = interop.measure_bloch_vectors(kernel, params, x, device, shots=2000, key=KEY)
    exact = 2**0.5 * np.asarray(qjax.features(kernel, params, x)).reshape(2, 30, 4)[..., 1:]
    np.testing.assert_allclose(vectors, exact, atol=0.12)
    cost = interop.bloch_cost(kernel, params, x, device)
    assert (cost.jobs, cost.circuits) == (n_jobs, 6 * n_jobs)


def test_a_noisy_kernel_leaves_its_rates_behind():
    kernel = qjax.NoisyProjectedKernel(qjax.Circuit(1, [qjax.Gate("rx", 0, qjax.column(0))]))
    vectors = interop.measure_bloch_vectors(kernel, {"damping": 0.5}, [[np.pi]], "ibm_mock")
    assert vectors[0, 0, 2] == -1


@pytest.mark.parametrize(
    ("backend", "n_qubits"),
    [("fake_rome", 5), ("fake_lima", 4), (aer.AerSimulator(), 8), (BasicSimulator(), 8)],
)
def test_qaoa_defaults_fit_a_line_of_the_device(backend, n_qubits):
    assert interop.qaoa_defaults(backend) == (n_qubits, 1)
    assert interop.qaoa_cost(backend, n_qubits, depth=1, shots=10).jobs == 1


def test_nothing_is_submitted_that_cannot_be_recorded(client, tmp_path):
    (blocked := tmp_path / "file").touch()
    with pytest.raises(ValueError, match="Cannot write the job journal"):
        interop.Device("ibm_mock", journal=blocked).sample(turn_first_of_two(), 10, values=[[1.0]])
    assert not client.submitted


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
def test_an_interrupted_fit_collects_its_jobs(client, tmp_path, random_state):
    model = qjax.CoresetKMeans(3, backend="ibm_mock", random_state=random_state, **SMALL)
    client.failures["job", "job2"] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        clone(model).fit(ROWS)
    saved = [path.read_text() for path in (tmp_path / "jobs").iterdir()]
    assert sorted(text for text in saved if not text.isdigit()) == ["job0", "job1", "job2"]

    model.fit(ROWS)
    assert len(client.submitted) == sum(len(split.rounds) for split in model.splits_)
    assert not list((tmp_path / "jobs").iterdir())
    cost = model.backend_cost()
    assert cost == interop.Cost(jobs=16, circuits=16, shots=16 * 64, two_qubit_gates=15)
    assert max(native.count_ops()["cx"] for native, *_ in client.submitted) == 15


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"coreset_size": 6}, "too small: it has 5 qubits"),
        ({"solver": "exact"}, "exact solver"),
        ({"objective": 2}, "Ising"),
        ({"sampler": print}, "not both"),
    ],
)
def test_a_fit_that_cannot_run_submits_nothing(client, options, message):
    with pytest.raises(ValueError, match=message):
        qjax.CoresetKMeans(backend="ibm_mock", **SMALL | options).fit(ROWS)
    assert not client.submitted


def test_a_pickled_estimator_keeps_its_backend_or_refuses(client):
    model = qjax.CoresetKMeans(backend=aer.AerSimulator(max_parallel_threads=1), **SMALL)
    again = pickle.loads(pickle.dumps(model))
    assert again.backend.options.max_parallel_threads == 1
    assert again.fit(ROWS).hit_rate_ > 0
    connected = qjax.CoresetKMeans(backend=client.backend)
    assert copy.deepcopy(connected).backend.name == "ibm_mock"
    with pytest.raises(TypeError, match="Cannot pickle the backend 'ibm_mock'"):
        pickle.dumps(connected)


def test_a_circuit_avoids_noisy_qubits_unless_it_has_chosen_its_own():
    device, circuit = interop.Device("fake_rome"), qiskit.QuantumCircuit(1, 1)
    circuit.measure(0, 0)
    errors = [device.backend.target["measure"][qubit,].error for qubit in range(5)]
    best, worst = int(np.argmin(errors)), int(np.argmax(errors))
    chosen = qiskit.transpile(circuit, device.backend, initial_layout=[worst])
    for given, qubit in [(circuit, best), (chosen, worst)]:
        native = device.transpile(given)
        assert native.find_bit(native.data[0].qubits[0]).index == qubit


def test_a_fake_runs_delays_and_branches():
    circuit = qiskit.QuantumCircuit(3, 3)
    circuit.x([0, 2])
    circuit.delay(0.01, 2, unit="s")  # long enough to decay
    circuit.measure(0, 0)
    with circuit.if_test((circuit.cregs[0], 1)):
        circuit.x(1)
    circuit.measure([1, 2], [1, 2])
    shots = interop.Device("fake_sherbrooke").sample(circuit, 100, key=KEY)
    assert shots[0].mean(axis=0).round().tolist() == [1, 1, 0]
