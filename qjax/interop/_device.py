"""Running circuits on a backend, through IBM Runtime's Sampler."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Self

import numpy as np
from jax import Array
from qiskit import QuantumCircuit, generate_preset_pass_manager, qasm3
from qiskit.providers import BackendV2
from qiskit_ibm_runtime import IBMBackend, Sampler
from qiskit_ibm_runtime import exceptions as runtime

from qjax._checks import check_count
from qjax._numerics import host_generator

from ._backends import find_backend
from ._journal import Journal
from ._line import best_line

_MOST_EXECUTIONS = 10_000_000  # circuits times shots, in one job
_LOST_FOR_GOOD = (
    runtime.RuntimeJobFailureError,
    runtime.RuntimeJobMaxTimeoutError,
    runtime.RuntimeInvalidStateError,
    runtime.RuntimeJobNotFound,
)


@dataclass(frozen=True)
class Cost:
    """An upper bound on some work. `shots` is the total; `two_qubit_gates` is for one circuit."""

    jobs: int
    circuits: int
    shots: int
    two_qubit_gates: int

    def __str__(self) -> str:
        return (
            f"at most {self.circuits:,} circuit(s) in {self.jobs:,} job(s), {self.shots:,} shots "
            f"in all, and {self.two_qubit_gates:,} two-qubit gates in each circuit"
        )


class Device:
    """A Qiskit backend, or the name of one, with a journal of its unfinished jobs.

    A name such as "fake_rome" runs locally with that device's noise. One such as "ibm_fez" is
    real: it uses Qiskit's saved account, and its jobs cost money.
    """

    def __init__(self, backend: str | BackendV2, *, journal: str | Path | None = None) -> None:
        if not isinstance(backend, str | BackendV2):
            raise ValueError(f"`backend` must be a name or a Qiskit backend, got {backend!r}.")
        self.backend = find_backend(backend) if isinstance(backend, str) else backend
        self.name: str = self.backend.name
        self.is_real = isinstance(self.backend, IBMBackend)
        self.journal = Journal(journal)

    @classmethod
    def of(cls, backend: Any) -> Self:
        return backend if isinstance(backend, cls) else cls(backend)

    def transpile(self, circuit: QuantumCircuit, *, on_line: bool = False) -> QuantumCircuit:
        """The circuit in the device's own gates; `on_line` lays it along the best line."""
        target, width = self.backend.target, circuit.num_qubits
        if width > (available := self.backend.num_qubits):
            raise ValueError(
                f"Backend {self.name!r} is too small: it has {available} qubits, and the circuit "
                f"needs {width}. Use a smaller coreset or a pruned model, or a larger device."
            )
        per_link = _two_qubit_gates(circuit) / max(width - 1, 1)
        line = best_line(target, width, gates_per_link=per_link) if on_line else None
        # Level 1 never merges two-qubit gates, so their count does not depend on the angles.
        passes = generate_preset_pass_manager(
            1, target=target, initial_layout=line, seed_transpiler=0
        )
        return passes.run(circuit)

    def cost(
        self, circuit: QuantumCircuit, shots: int, *, n_rows: int = 1, on_line: bool = False
    ) -> Cost:
        """What `sample` would submit, for `n_rows` rows of values."""
        jobs = len(_pieces(n_rows, shots))
        gates = _two_qubit_gates(self.transpile(circuit, on_line=on_line))
        return Cost(jobs, n_rows, n_rows * shots, gates)

    def sample(
        self,
        circuit: QuantumCircuit,
        shots: int,
        *,
        values: Any = None,
        on_line: bool = False,
        key: Array | None = None,
    ) -> np.ndarray:
        """(rows, shots, classical bits), for each row of `values` for `circuit.parameters`.

        `key` seeds a local backend.
        """
        values = np.asarray([[]] if values is None else values, float)
        if values.ndim != 2 or values.shape[1] != circuit.num_parameters:
            raise ValueError(
                f"`values` must have shape (rows, {circuit.num_parameters}), got {values.shape}."
            )
        if not circuit.num_clbits:
            raise ValueError("`circuit` measures nothing.")
        pieces = _pieces(len(values), shots)
        native = self.transpile(circuit, on_line=on_line)
        random = np.random.default_rng() if key is None else host_generator(key)
        bits = np.empty((len(values), shots, circuit.num_clbits), np.uint8)
        with self.journal.run():
            # All are queued before any is awaited.
            jobs = [
                self._submit(circuit, native, values[rows], part.stop - part.start, random)
                for rows, part in pieces
            ]
            for piece, job in zip(pieces, jobs, strict=True):
                bits[piece] = self._collect(job).join_data().to_bool_array(order="little")
        return bits

    def _submit(
        self,
        circuit: QuantumCircuit,
        native: QuantumCircuit,
        values: np.ndarray,
        shots: int,
        random: np.random.Generator,
    ) -> Any:
        """A local job, or the id of a real one."""
        sampler = Sampler(mode=self.backend)
        work = [(native, values if values.size else None)]
        if not self.is_real:
            sampler.options.simulator.seed_simulator = int(random.integers(2**31))
            return sampler.run(work, shots=shots)

        def pay() -> str:
            try:
                return sampler.run(work, shots=shots).job_id()
            except runtime.IBMError as error:
                raise RuntimeError(f"Backend {self.name!r} refused the job: {error}") from None

        # Not `native`: a new calibration may move the same work to other qubits.
        request = self.name, shots, qasm3.dumps(circuit), values.tobytes().hex()
        return self.journal.recall(repr(request), pay)

    def _collect(self, job: Any) -> Any:
        try:
            return (self.backend.service.job(job) if self.is_real else job).result()[0]
        except Exception as error:
            if not self.is_real:
                raise RuntimeError(f"The local job on {self.name!r} failed: {error}") from error
            if isinstance(error, _LOST_FOR_GOOD):
                self.journal.forget(job)
                raise RuntimeError(
                    f"Job {job} on {self.name!r} failed: {error} Running again submits a new one."
                ) from None
            raise RuntimeError(
                f"Lost contact with job {job} on {self.name!r} ({type(error).__name__}). "
                "Running again collects it."
            ) from None

    def __deepcopy__(self, memo: dict) -> Self:
        return self  # scikit-learn's `clone` must not copy a connection

    def __repr__(self) -> str:
        return f"Device({self.name!r})"


def _pieces(n_rows: int, shots: int) -> list[tuple[slice, slice]]:
    """The rows and the shots of each job."""
    at_once = min(check_count("shots", shots), _MOST_EXECUTIONS)
    return list(product(_slices(n_rows, _MOST_EXECUTIONS // at_once), _slices(shots, at_once)))


def _slices(total: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def _two_qubit_gates(circuit: QuantumCircuit) -> int:
    return circuit.size(lambda step: len(step.qubits) == 2 and not step.is_directive())
