"""The scikit-learn face of coreset clustering."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Self

import jax
import joblib
import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from qjax import clustering, interop, qaoa


class CoresetKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """k-means by repeated splitting, where QAOA cuts a small weighted summary of each cluster.

    Args:
        n_clusters: the number of clusters.
        coreset_size: points in each coreset, and so qubits.
        solver: "qaoa", or "exact" for an exhaustive search.
        coreset_method: "microclusters", "sensitivity" (the paper's) or "uniform".
        objective: "dinkelbach" for exact 2-means from Ising problems, a Taylor order 0, 1 or 2, or
            "exact" for the 2-means objective as one diagonal Hamiltonian.
        depth, shots: QAOA layers, and shots in each round.
        max_rounds: the most Dinkelbach rounds in one split.
        optimizer: "lbfgs" or "nelder-mead", for the angles.
        lloyd_steps: classical steps on all rows after the last split.
        sampler: `sampler(problem, gammas, betas, shots)` giving (shots, m) bits; by default the
            simulator.
        backend: draws the shots instead: a name such as "fake_rome" (local) or "ibm_fez" (real, and
            paid for), a Qiskit backend or a `qjax.interop.Device`. See `backend_cost`.
        random_state: seeds the coresets and the simulated shots.

    Attributes:
        cluster_centers_, labels_, inertia_: as in scikit-learn's `KMeans`.
        splits_: a `qjax.clustering.Split` for each cut, in order.
        coreset_, partition_: the first split's coreset, and the side of each of its points.
        hamiltonian_, angles_: the problem and the angles in the first split's last round.
        best_probability_, uniform_probability_: the chance that one shot gives `partition_`, from
            that round's noiseless state and from uniformly random bits.

    Those of the last six that a fit does not produce (one cluster, exact solver) are None.

    >>> model = qjax.CoresetKMeans(random_state=0).fit([[0], [1], [10], [11]])
    >>> model.labels_.tolist(), model.inertia_
    ([0, 0, 1, 1], 1.0)
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        coreset_size: int = 10,
        solver: str = "qaoa",
        coreset_method: str = "microclusters",
        objective: int | str = "dinkelbach",
        depth: int = 4,
        shots: int = 1024,
        max_rounds: int = 8,
        optimizer: str = "lbfgs",
        lloyd_steps: int = 0,
        sampler: qaoa.Sampler | None = None,
        backend: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.coreset_size = coreset_size
        self.solver = solver
        self.coreset_method = coreset_method
        self.objective = objective
        self.depth = depth
        self.shots = shots
        self.max_rounds = max_rounds
        self.optimizer = optimizer
        self.lloyd_steps = lloyd_steps
        self.sampler = sampler
        self.backend = backend
        self.random_state = random_state

    def max_sampler_calls(self) -> int:
        """No fit calls the sampler more often than this; each call asks for `shots` shots."""
        return clustering.max_sampler_calls(self.n_clusters, self._solver())

    def backend_cost(self) -> "interop.Cost":
        """The most that a fit submits to `backend`, over all its rounds. Submits nothing."""
        return self._cost_on(self._device())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        solver = self._solver()
        x = self._validate(X, reset=True)
        with self._randomness(x, sample_weight) as (key, sampler):
            self.cluster_centers_, self.splits_ = clustering.bisect(
                x,
                self.n_clusters,
                key=key,
                weights=sample_weight,
                coreset_size=self.coreset_size,
                coreset_method=self.coreset_method,
                solver=solver,
                sampler=sampler,
                lloyd_steps=self.lloyd_steps,
            )
        self.labels_, self.inertia_ = clustering.assign(
            x, self.cluster_centers_, weights=sample_weight
        )
        first = self.splits_[0] if self.splits_ else None
        last_round = first.rounds[-1] if first and first.rounds else None
        self.coreset_ = first.coreset if first else None
        self.partition_ = first.bits if first else None
        self.best_probability_ = first.probability if first else None
        self.uniform_probability_ = first.uniform_probability if first else None
        self.hamiltonian_ = last_round.hamiltonian if last_round else None
        self.angles_ = last_round.angles if last_round else None
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The nearest centre of each row."""
        return clustering.assign(self._validate(X), self.cluster_centers_)[0]

    def transform(self, X: Any) -> np.ndarray:
        """The distance from each row to each centre."""
        return clustering.distances(self._validate(X), self.cluster_centers_)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The k-means cost of `X`, negated so that higher is better."""
        _, cost = clustering.assign(self._validate(X), self.cluster_centers_, weights=sample_weight)
        return -cost

    def __getstate__(self) -> dict[str, Any]:
        # A real backend holds the account's token.
        return super().__getstate__() | {"backend": getattr(self.backend, "name", self.backend)}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _solver(self) -> clustering.Solver:
        return clustering.Solver(
            self.solver,
            objective=self.objective,
            depth=self.depth,
            shots=self.shots,
            max_rounds=self.max_rounds,
            optimizer=self.optimizer,
        )

    def _device(self) -> "interop.Device":
        if self.sampler is not None:
            raise ValueError("Give `sampler` or `backend`, not both.")
        if self.solver == "exact":
            raise ValueError("The exact solver draws no shots, so it cannot use a `backend`.")
        if self.objective in (2, "exact"):
            raise ValueError(
                "A `backend` runs Ising problems only: `objective` must be 'dinkelbach', 0 or 1, "
                f"got {self.objective!r}."
            )
        self._solver().check_size(self.coreset_size)
        return interop.Device.of(self.backend)

    def _cost_on(self, device: "interop.Device") -> "interop.Cost":
        rounds = self.max_sampler_calls()
        return interop.qaoa_cost(
            device, self.coreset_size, depth=self.depth, shots=self.shots, rounds=rounds
        )

    @contextmanager
    def _randomness(self, *data: Any) -> Iterator[tuple[jax.Array, qaoa.Sampler | None]]:
        """The key and the sampler of one fit. On a backend, the fit is one run of its journal."""
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        if self.backend is None:
            yield jax.random.key(seed), self.sampler
            return
        device = self._device()
        self._cost_on(device)  # fails now if the device is too small
        with device.journal.run():
            if device.is_real and not isinstance(self.random_state, Integral):
                # Another seed would draw other coresets, and miss the jobs already paid for.
                settings = self.get_params() | {"backend": device.name, "random_state": None}
                seed = int(device.journal.recall(joblib.hash((settings, data)), lambda: str(seed)))
            key = jax.random.key(seed)  # as without a backend, so that the coresets are the same
            yield key, interop.qaoa_sampler(device, key=jax.random.key(seed + 1))

    def _validate(self, X: Any, reset: bool = False) -> np.ndarray:
        if not reset:
            check_is_fitted(self)
        # No cast and no scan here: a memory map stays on disk, and each pass checks its chunks.
        return validate_data(self, X, reset=reset, ensure_all_finite=False)
