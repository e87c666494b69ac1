"""The scikit-learn face of coreset clustering."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Self, cast

import jax
import joblib
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm.auto import tqdm

from qjax import clustering, interop, qaoa

_SIMULATED_CORESET_SIZE, _SIMULATED_DEPTH = 10, 4


class CoresetKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """k-means by repeated splitting, where QAOA cuts a small weighted summary of each cluster.

    Classical Lloyd steps and further cuts then refine the centres. Compare `inertia_` with
    `unrefined_inertia_` to see what they added.

    Args:
        n_clusters: the number of clusters.
        coreset_size: points in each coreset, and so qubits. By default 10, and on a backend what
            `interop.qaoa_defaults` gives.
        solver: "qaoa", or "exact" for an exhaustive search.
        coreset_method: "microclusters", "sensitivity" (the paper's) or "uniform".
        objective: "dinkelbach" for exact 2-means from Ising problems, a Taylor order 0, 1 or 2, or
            "exact" for the 2-means objective as one diagonal Hamiltonian.
        depth: QAOA layers. By default 4, and 1 on a backend.
        shots: shots in each round.
        max_rounds: the most Dinkelbach rounds in one split.
        optimizer: "lbfgs" or "nelder-mead", for the angles.
        refine: whether to refine the first `n_clusters - 1` cuts. If not, each centre is the mean
            of one side of a coreset, as in the paper.
        sampled_refinement_cuts: how many of refinement's cuts use `sampler` or `backend`. The
            others run on the simulator.
        lloyd_steps: further Lloyd steps on all rows, at the end.
        sampler: `sampler(problem, gammas, betas, shots)` giving (shots, m) bits; by default the
            simulator.
        backend: draws the shots instead: a name such as "fake_rome" (local) or "ibm_fez" (real, and
            paid for), a Qiskit backend or a `qjax.interop.Device`. See `backend_cost`.
        random_state: seeds the coresets and the simulated shots.

    Attributes:
        cluster_centers_, labels_, inertia_: as in scikit-learn's `KMeans`.
        unrefined_inertia_: the cost on all rows after the first cuts, before any Lloyd step.
        tree_: those cuts, as a `qjax.clustering.CutTree`.
        splits_: a `qjax.clustering.Split` for each of them, in order.
        n_refinement_cuts_: the further cuts that refinement made.
        coreset_, partition_: the first split's coreset, and the side of each of its points.
        hamiltonian_, angles_: the problem and the angles in the first split's last round.
        hit_rate_: the share of that round's shots that gave `partition_`.
        best_probability_, uniform_probability_: the chance of such a shot, from that round's
            noiseless state and from uniformly random bits.

    Those of the last seven that a fit does not produce (one cluster, exact solver) are None.

    >>> model = qjax.CoresetKMeans(random_state=0).fit([[0], [1], [10], [11]])
    >>> model.labels_.tolist(), model.inertia_
    ([0, 0, 1, 1], 1.0)
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        coreset_size: int | None = None,
        solver: str = "qaoa",
        coreset_method: str = "microclusters",
        objective: int | str = "dinkelbach",
        depth: int | None = None,
        shots: int = 1024,
        max_rounds: int = 8,
        optimizer: str = "lbfgs",
        refine: bool = True,
        sampled_refinement_cuts: int = 0,
        lloyd_steps: int = 0,
        sampler: qaoa.Sampler | None = None,
        backend: interop.Backend | None = None,
        random_state: int | np.random.RandomState | None = None,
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
        self.refine = refine
        self.sampled_refinement_cuts = sampled_refinement_cuts
        self.lloyd_steps = lloyd_steps
        self.sampler = sampler
        self.backend = backend
        self.random_state = random_state

    def max_sampler_calls(self) -> int:
        """No fit calls the sampler more often than this; each call asks for `shots` shots."""
        return clustering.max_sampler_calls(
            self.n_clusters, self._solver(), self.sampled_refinement_cuts
        )

    def backend_cost(self) -> interop.Cost:
        """The most that a fit submits to `backend`, over all its rounds. Submits nothing."""
        return self._cost_on(self._device())

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the centres.

        Args:
            X: (rows, d) data, which may be a memory map.
            y: ignored.
            sample_weight: (rows,), by default all 1.

        Returns:
            This estimator.
        """
        x = self._validate(X, reset=True)
        device = None if self.backend is None else self._device()
        coreset_size, solver = self._plan(device)
        with self._randomness(device, x, sample_weight) as (seed, sampler):
            # The data of `jax.random.key(seed)`, which would compile a program to make them.
            key = cast(jax.Array, np.array([0, seed], np.uint32))
            found = clustering.kmeans(
                x,
                self.n_clusters,
                key=key,
                weights=sample_weight,
                coreset_size=coreset_size,
                coreset_method=self.coreset_method,
                solver=solver,
                sampler=sampler,
                refine=self.refine,
                sampled_refinement_cuts=self.sampled_refinement_cuts,
                lloyd_steps=self.lloyd_steps,
            )
        self.cluster_centers_, self.labels_ = found.centers, found.labels
        self.inertia_, self.unrefined_inertia_ = found.cost, found.unrefined_cost
        self.tree_, self.splits_ = found.tree, found.splits
        self.n_refinement_cuts_ = found.n_refinement_cuts
        first = self.splits_[0] if self.splits_ else None
        last_round = first.rounds[-1] if first and first.rounds else None
        self.coreset_ = first.coreset if first else None
        self.partition_ = first.bits if first else None
        self.best_probability_ = first.probability if first else None
        self.uniform_probability_ = first.uniform_probability if first else None
        self.hamiltonian_ = last_round.hamiltonian if last_round else None
        self.angles_ = last_round.angles if last_round else None
        return self

    @property
    def hit_rate_(self) -> float | None:
        """The share of shots in the first split's last round that gave `partition_`."""
        return self.splits_[0].hit_rate if self.splits_ else None

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The (rows,) nearest centres of `X`, which has shape (rows, d)."""
        return clustering.assign(self._validate(X), self.cluster_centers_)[0]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The (rows, n_clusters) distances from each row of `X` to each centre."""
        return clustering.distances(self._validate(X), self.cluster_centers_)

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """The k-means cost of `X`, negated so that higher is better."""
        _, cost = clustering.assign(self._validate(X), self.cluster_centers_, weights=sample_weight)
        return -cost

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        # A real backend holds the account's token, which a Device refuses to pickle.
        named = self.backend is None or isinstance(self.backend, str)
        if not named and (device := interop.Device.of(self.backend)).is_real:
            state["backend"] = device
        return state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _solver(self, default_depth: int = _SIMULATED_DEPTH) -> clustering.Solver:
        return clustering.Solver(
            self.solver,
            objective=self.objective,
            depth=default_depth if self.depth is None else self.depth,
            shots=self.shots,
            max_rounds=self.max_rounds,
            optimizer=self.optimizer,
        )

    def _plan(self, device: interop.Device | None) -> tuple[int, clustering.Solver]:
        """The coreset size and the solver, with defaults that suit the source of shots."""
        size, depth = _SIMULATED_CORESET_SIZE, _SIMULATED_DEPTH
        if device is not None:
            size, depth = interop.qaoa_defaults(device)
        size, solver = size if self.coreset_size is None else self.coreset_size, self._solver(depth)
        solver.check_size(size)
        return size, solver

    def _device(self) -> interop.Device:
        if self.sampler is not None:
            raise ValueError("Give `sampler` or `backend`, not both.")
        if self.solver == "exact":
            raise ValueError("The exact solver draws no shots, so it cannot use a `backend`.")
        if self.objective in (2, "exact"):
            raise ValueError(
                "A `backend` runs Ising problems only: `objective` must be 'dinkelbach', 0 or 1, "
                f"got {self.objective!r}."
            )
        return interop.Device.of(self.backend)

    def _cost_on(self, device: interop.Device) -> interop.Cost:
        size, solver = self._plan(device)
        rounds = self.max_sampler_calls()
        return interop.qaoa_cost(device, size, depth=solver.depth, shots=self.shots, rounds=rounds)

    @contextmanager
    def _randomness(
        self, device: interop.Device | None, *data: ArrayLike | None
    ) -> Iterator[tuple[int, qaoa.Sampler | None]]:
        """The seed and the sampler of one fit. On a backend, the fit is one run of its journal."""
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        if device is None:
            yield seed, self.sampler
            return
        most_jobs = self._cost_on(device).jobs  # fails now if the device is too small
        bar = tqdm(desc=device.name, total=most_jobs, unit="job", leave=False, disable=None)
        with device.journal.run(), bar:
            if device.is_real and not isinstance(self.random_state, Integral):
                # Another seed would draw other coresets, and miss the jobs already paid for.
                settings = self.get_params() | {"backend": device.name, "random_state": None}
                seed = int(device.journal.recall(joblib.hash((settings, data)), lambda: str(seed)))
            on_device = interop.qaoa_sampler(device, key=jax.random.key(seed + 1))

            def sampler(
                problem: qaoa.Problem, gammas: np.ndarray, betas: np.ndarray, shots: int
            ) -> ArrayLike:
                bits = on_device(problem, gammas, betas, shots)
                bar.update()
                return bits

            yield seed, sampler

    def _validate(self, X: ArrayLike, reset: bool = False) -> np.ndarray:
        if not reset:
            check_is_fitted(self)
        # No cast and no scan here: a memory map stays on disk, and each pass checks its chunks.
        return validate_data(self, X, reset=reset, ensure_all_finite=False)
