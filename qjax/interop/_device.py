"""Running circuits on a backend."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any, Self

import numpy as np
from jax import Array
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit, generate_preset_pass_manager
from qiskit.providers import BackendV2
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer.backends.aerbackend import AerBackend
from qiskit_ibm_runtime import IBMBackend
from qiskit_ibm_runtime.fake_provider.fake_backend import FakeBackendV2
from tqdm.auto import tqdm

from qjax._checks import as_real, check_count, check_type
from qjax._numerics import host_generator

from ._backends import find_backend
from ._cost import Cost
from ._direct_jobs import LocalJobs, ProviderJobs
from ._fake_jobs import FakeJobs
from ._ibm_jobs import IBMJobs
from ._journal import Journal
from ._line import best_line
from ._work import Work, with_one_register

_MOST_EXECUTIONS = 10_000_000  # circuits times shots: IBM's limit for one job
_LOCAL = (FakeBackendV2, AerBackend, GenericBackendV2, BasicSimulator)


class Device:
    """A Qiskit backend, with a journal of its unfinished jobs.

    Args:
        backend: any `BackendV2`, or a name. One such as "fake_rome" runs locally with that
            device's noise. One such as "ibm_fez" is real, and uses Qiskit's saved account.
        journal: the journal's directory; see `Journal`.
        options: for IBM's `Sampler` on a real device, such as
            `{"dynamical_decoupling": {"enable": True}}`.

    Attributes:
        backend, name, journal: the backend itself, its name, and the `Journal`.
        is_real: whether jobs may cost money: true of all but Qiskit's local simulators and fakes.
    """

    def __init__(
        self,
        backend: str | BackendV2,
        *,
        journal: str | Path | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(backend, str | BackendV2):
            raise ValueError(f"`backend` must be a name or a Qiskit backend, got {backend!r}.")
        self._given, self._options = backend, dict(options or {})
        self.backend = find_backend(backend) if isinstance(backend, str) else backend
        self.name: str = self.backend.name
        self.is_real = not isinstance(self.backend, _LOCAL)
        self.journal = Journal(journal)
        self._jobs = _jobs_for(self.backend, self.journal, self._options)
        self._best_line = cache(partial(best_line, self.backend.target))

    @classmethod
    def of(cls, backend: Backend) -> Device:
        """`backend` itself if it is a `Device`, or else a new one."""
        return backend if isinstance(backend, Device) else cls(backend)

    @property
    def n_qubits(self) -> float:
        """The backend's qubits; infinity for a simulator that states no limit."""
        return self.backend.num_qubits or np.inf

    def transpile(self, circuit: QuantumCircuit, *, on_line: bool = False) -> QuantumCircuit:
        """Put a circuit on the device's best qubits, in its own gates.

        Args:
            circuit: any that fits the device. One already transpiled for it keeps its qubits.
            on_line: lay qubits 0, 1, 2, ... along the device's best line.

        Returns:
            The circuit as it would run.
        """
        check_type("circuit", circuit, QuantumCircuit, "interop.to_qiskit(circuit)")
        if (width := circuit.num_qubits) > self.n_qubits:
            raise ValueError(
                f"Backend {self.name!r} is too small: it has {self.n_qubits} qubits, and the "
                f"circuit needs {width}. Use a smaller coreset or a pruned model, or a larger "
                "device."
            )
        layout = None
        if on_line:
            per_link = _two_qubit_gates(circuit) / max(width - 1, 1)
            layout = self._best_line(width, gates_per_link=per_link)
        elif circuit.layout is not None and width == self.n_qubits:
            layout = list(range(width))
        preset = partial(generate_preset_pass_manager, target=self.backend.target)
        # Level 1 never merges two-qubit gates, so their count does not depend on the angles.
        passes = preset(1, initial_layout=layout, seed_transpiler=0)
        if layout is None:  # but it takes qubits 0, 1, 2, ... wherever they fit, however noisy
            by_error_rates = preset(2, seed_transpiler=0)
            passes.layout, passes.routing = by_error_rates.layout, by_error_rates.routing
        return passes.run(circuit)

    def cost(
        self, circuit: QuantumCircuit, shots: int, *, n_rows: int = 1, on_line: bool = False
    ) -> Cost:
        """Count what `sample` would submit, and submit nothing.

        Args:
            circuit, shots, on_line: as for `sample`.
            n_rows: the rows of its `values`.

        Returns:
            The `Cost`.
        """
        jobs = len(self._pieces(check_count("n_rows", n_rows, 0), shots))
        gates = _two_qubit_gates(self.transpile(circuit, on_line=on_line))
        return Cost(jobs, n_rows, n_rows * shots, gates)

    def sample(
        self,
        circuit: QuantumCircuit,
        shots: int,
        *,
        values: ArrayLike | None = None,
        on_line: bool = False,
        key: Array | None = None,
    ) -> np.ndarray:
        """Run a circuit, and wait for its shots.

        Args:
            circuit: a circuit with measurements.
            shots: for each row of `values`.
            values: (rows, parameters), in the order of `circuit.parameters`.
            on_line: as for `transpile`.
            key: seeds a local backend.

        Returns:
            (rows, shots, classical bits) of 0 and 1. Bit i is `circuit.clbits[i]`.
        """
        experiment = circuit, np.empty((1, 0)) if values is None else values
        (bits,) = self.sample_each([experiment], shots, on_line=on_line, key=key, progress=False)
        return bits

    def sample_each(
        self,
        experiments: Iterable[tuple[QuantumCircuit, ArrayLike]],
        shots: int,
        *,
        on_line: bool = False,
        key: Array | None = None,
        progress: bool = True,
    ) -> list[np.ndarray]:
        """`sample` for several circuits. All are checked, then queued, and only then awaited.

        Args:
            experiments: pairs of a circuit and its `values`.
            shots, on_line, key: as for `sample`.
            progress: show a bar of the jobs, on a terminal or in a notebook.

        Returns:
            The bits of each experiment, as `sample` gives them.
        """
        random = np.random.default_rng() if key is None else host_generator(key)
        results, planned = [], []
        for circuit, values in experiments:
            whole = self._work(circuit, values, check_count("shots", shots), on_line)
            results.append(bits := np.empty(whole.shape, np.uint8))
            for rows, taken in self._pieces(len(bits), shots):
                piece = Work(circuit, whole.native, whole.values[rows], taken.stop - taken.start)
                planned.append((bits[rows, taken], piece))
        with self.journal.run():
            queued = [(part, self._jobs.submit(work, random)) for part, work in planned]
            hidden = None if progress else True  # None hides the bar from a log
            for part, collect in tqdm(queued, self.name, unit="job", leave=False, disable=hidden):
                part[:] = collect()
        return results

    def _work(self, circuit: QuantumCircuit, values: ArrayLike, shots: int, on_line: bool) -> Work:
        check_type("circuit", circuit, QuantumCircuit, "interop.to_qiskit(circuit)")
        values = np.asarray(as_real("values", values), float)
        if values.ndim != 2 or values.shape[1] != circuit.num_parameters:
            raise ValueError(
                f"`values` must have shape (rows, {circuit.num_parameters}), got {values.shape}."
            )
        if not any(step.clbits for step in circuit.data):
            raise ValueError("`circuit` measures nothing.")
        native = with_one_register(self.transpile(circuit, on_line=on_line))
        # The transpiler can cancel a gate, and its parameter with it.
        place = {symbol: index for index, symbol in enumerate(circuit.parameters)}
        return Work(circuit, native, values[:, [place[p] for p in native.parameters]], shots)

    def _pieces(self, n_rows: int, shots: int) -> list[tuple[slice, slice]]:
        """The rows and the shots of each job."""
        at_once = min(check_count("shots", shots), _MOST_EXECUTIONS)
        most_rows = _MOST_EXECUTIONS // at_once
        if not isinstance(self._jobs, IBMJobs | FakeJobs):  # IBM counts one circuit for all rows
            most_rows = min(most_rows, self.backend.max_circuits or most_rows)
        return list(product(_slices(n_rows, most_rows), _slices(shots, at_once)))

    def __reduce__(self) -> tuple[Callable[..., Device], tuple[str | BackendV2]]:
        if self.is_real and not isinstance(self._given, str):
            raise TypeError(
                f"Cannot pickle the backend {self.name!r}: it may hold an account's token. Give it "
                "by name, which uses Qiskit's saved account, or work in one process (n_jobs=1). "
                "`qjax.save` keeps a model without its backend."
            )
        rebuild = partial(type(self), journal=self.journal.directory, options=self._options)
        return rebuild, (self._given,)

    def __deepcopy__(self, memo: dict) -> Self:
        return self  # scikit-learn's `clone` must not copy a connection

    def __repr__(self) -> str:
        return f"Device({self.name!r})"


type Backend = str | BackendV2 | Device


def _jobs_for(
    backend: BackendV2, journal: Journal, options: Mapping[str, Any]
) -> IBMJobs | FakeJobs | LocalJobs | ProviderJobs:
    if isinstance(backend, IBMBackend):
        return IBMJobs(backend, journal, options)
    if options:
        raise ValueError(
            f"`options` are for IBM's Sampler on a real device, and {backend.name!r} would ignore "
            "them. Another provider's backend takes its own through `set_options`."
        )
    if getattr(backend.run, "__func__", None) is FakeBackendV2.run:  # unless `run` is replaced
        return FakeJobs(backend)
    return LocalJobs(backend) if isinstance(backend, _LOCAL) else ProviderJobs(backend, journal)


def _slices(total: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def _two_qubit_gates(circuit: QuantumCircuit) -> int:
    return circuit.size(lambda step: len(step.qubits) == 2 and not step.is_directive())
