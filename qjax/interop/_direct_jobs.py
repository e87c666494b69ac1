"""Jobs through a backend's own `run`: local simulators, and devices that are not IBM's."""

from collections.abc import Callable
from functools import partial

import numpy as np
from qiskit.exceptions import QiskitError
from qiskit.providers import BackendV2
from qiskit.result import Counts

from ._journal import Journal
from ._work import Work


class LocalJobs:
    def __init__(self, backend: BackendV2) -> None:
        self.backend = backend

    def submit(self, work: Work, random: np.random.Generator) -> Callable[[], np.ndarray]:
        """Nothing runs until the result is called."""
        return partial(simulate, self.backend, work, random)


class ProviderJobs:
    """Qiskit has no common way to find a job again, so the journal keeps finished jobs' bits."""

    def __init__(self, backend: BackendV2, journal: Journal) -> None:
        self.backend, self.journal = backend, journal

    def submit(self, work: Work, random: np.random.Generator) -> Callable[[], np.ndarray]:
        """One job runs at a time, so an interruption loses at most one."""

        def pay() -> str:
            return np.packbits(run(self.backend, work, random)).tobytes().hex()

        def collect() -> np.ndarray:
            saved = bytes.fromhex(self.journal.recall(work.request(self.backend.name), pay))
            bits = np.unpackbits(np.frombuffer(saved, np.uint8), count=np.prod(work.shape))
            return bits.reshape(work.shape)

        return collect


def simulate(
    backend: BackendV2, work: Work, random: np.random.Generator, **options: str
) -> np.ndarray:
    try:
        return run(backend, work, random, seed_simulator=int(random.integers(2**31)), **options)
    except QiskitError as error:
        raise RuntimeError(f"The local job failed: {error.message}") from error


def run(
    backend: BackendV2, work: Work, random: np.random.Generator, **options: int | str
) -> np.ndarray:
    """From counts, which every backend gives.

    Qiskit's `BackendSamplerV2` returns all zeros where a backend keeps no record of single shots.
    """
    circuits = [work.native.assign_parameters(row) for row in work.values]
    result = backend.run(circuits, shots=work.shots, **options).result()
    rows = [_shots(result.get_counts(at), work.native.num_clbits) for at in range(len(circuits))]
    if wrong := {len(row) for row in rows} - {work.shots}:
        raise RuntimeError(
            f"Backend {backend.name!r} returned {wrong.pop():,} shots, not the {work.shots:,} that "
            "were asked for."
        )
    # Counts group equal outcomes; a shuffle makes any part of the shots a fair sample.
    return np.stack([random.permutation(row) for row in rows])


def _shots(counts: Counts, n_bits: int) -> np.ndarray:
    outcomes = sorted(counts.int_outcomes().items())
    bits = [[outcome >> bit & 1 for bit in range(n_bits)] for outcome, _ in outcomes]
    return np.repeat(np.array(bits, np.uint8), [count for _, count in outcomes], axis=0)
