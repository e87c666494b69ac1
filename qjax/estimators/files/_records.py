"""The records of the saved format, and the classes that they stand for today.

The names of records and of their fields belong to the format, and never follow the code. When a
class moves or is renamed, change its `location`. When a field is renamed, add it to `renamed`.
When one is added or changes its meaning, give older files a value in `_migrations.py`.
"""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Record:
    location: str  # "module:Class", imported only when a file needs it
    fields: tuple[str, ...]  # the constructor's arguments
    fitted: tuple[str, ...] = ()  # an estimator's attributes after `fit`
    renamed: Mapping[str, str] = field(default_factory=dict)  # the file's name to the code's

    @property
    def kind(self) -> type:
        return pkgutil.resolve_name(self.location)

    def in_code(self, name: str) -> str:
        return self.renamed.get(name, name)

    def in_file(self, name: str) -> str:
        return next((saved for saved, own in self.renamed.items() if own == name), name)


# Settings that point at this process or at an account, not at the model.
NOT_SAVED = ("devices", "sampler")

_COLUMNS = ("n_features_in_", "feature_names_in_")
_PREDICTOR = ("kernel", "depth", "block", "steps", "prune", "progress", "random_state")
_FITTED_PREDICTOR = (*_COLUMNS, "scaler_", "trend_", "members_")

RECORDS = {
    "gate": Record("qjax.circuits:Gate", ("name", "wires", "angle")),
    "circuit": Record(
        "qjax.circuits:Circuit", ("n_qubits", "gates", "n_features", "n_parameters", "n_scales")
    ),
    "projected-kernel": Record(
        "qjax.kernels:ProjectedKernel", ("circuit", "subsystems", "identity")
    ),
    "noisy-projected-kernel": Record(
        "qjax.kernels:NoisyProjectedKernel",
        ("circuit", "subsystems", "identity", "depolarizing", "damping"),
    ),
    "fisher-kernel": Record("qjax.kernels:FisherKernel", ("circuit", "gates")),
    "fidelity-kernel": Record("qjax.kernels:FidelityKernel", ("circuit",)),
    "term-overlaps": Record("qjax.kernels:Overlaps", ("with_target", "between")),
    "kernel-fit": Record(
        "qjax.selection:Fit",
        (
            *("kernel", "params", "weights", "history", "overlaps"),
            *("columns", "qubits", "round_ends", "converged"),
        ),
    ),
    "explicit-fit": Record(
        "qjax.selection:ExplicitFit", ("circuit", "observable", "params", "history")
    ),
    "column-orders": Record("qjax.selection:Ordering", ("fits", "held_out_alignments")),
    "selector": Record(
        "qjax.estimators:LightConeSelector",
        (
            *("kernel", "method", "depth", "block", "steps", "alpha", "threshold", "n_folds"),
            *("max_rows", "target_kind", "progress", "random_state", "n_features_to_select"),
        ),
        (
            *_COLUMNS,
            *("support_", "feature_importances_", "p_values_", "held_out_alignment_", "fit_"),
            *("relevant_", "ranking_", "p_cutoff_", "interactions_", "n_units_", "unit_kind_"),
        ),
    ),
    "column-scaling": Record(
        "qjax._learning:Scaler", ("mean", "spread", "low", "high", "ranked", "knots")
    ),
    "linear-trend": Record("qjax.estimators._members:Trend", ("centre", "factors", "limits")),
    "feature-map": Record(
        "qjax.estimators._embeddings:Embedding",
        ("kernel", "params", "weights", "columns", "history", "feature_order"),
    ),
    "kernel-machine": Record(
        "qjax.estimators._members:Member",
        (
            "embedding",
            "gamma",
            "strength",
            "centres",
            "coefficients",
            "intercepts",
            "slopes",
            "calibration",
            "centres_are_rows",
        ),
    ),
    "classifier": Record(
        "qjax.estimators:LightConeClassifier",
        (*_PREDICTOR, "class_weight"),
        (*_FITTED_PREDICTOR, "classes_", "class_order_"),
    ),
    "regressor": Record("qjax.estimators:LightConeRegressor", _PREDICTOR, _FITTED_PREDICTOR),
    "feature-transformer": Record(
        "qjax.estimators:LightConeFeatures", (*_PREDICTOR, "target_kind"), _FITTED_PREDICTOR
    ),
    "ising-problem": Record("qjax.qaoa:Ising", ("couplings", "fields", "offset")),
    "diagonal-problem": Record("qjax.qaoa:Diagonal", ("values",)),
    "qaoa-angles": Record(
        "qjax.qaoa:Angles", ("gammas", "betas", "energy", "history", "converged", "value")
    ),
    "coreset": Record("qjax.clustering:Coreset", ("points", "weights")),
    "sampling-round": Record("qjax.clustering:Round", ("hamiltonian", "angles", "shots")),
    "cluster-split": Record("qjax.clustering:Split", ("coreset", "bits", "rounds", "probability")),
    "cut-tree": Record("qjax.clustering:CutTree", ("parents", "centers", "weights", "costs")),
    "clusterer": Record(
        "qjax.estimators:CoresetKMeans",
        (
            *("n_clusters", "coreset_size", "solver", "coreset_method", "objective", "depth"),
            *("shots", "max_rounds", "optimizer", "lloyd_steps", "backend", "random_state"),
            *("refine", "sampled_refinement_cuts"),
        ),
        (
            *_COLUMNS,
            *("cluster_centers_", "labels_", "inertia_", "splits_", "coreset_", "partition_"),
            *("hamiltonian_", "angles_", "best_probability_", "uniform_probability_"),
            *("unrefined_inertia_", "tree_", "n_refinement_cuts_"),
        ),
    ),
}


def record_name(value: object) -> str:
    """The name under which `value` is saved. A subclass has none, since it brings its own code."""
    kind = type(value)
    for name, record in RECORDS.items():
        if record.location.endswith(f":{kind.__name__}") and record.kind is kind:
            return name
    raise TypeError(
        f"A {kind.__name__} cannot be saved: loading it would need code from outside qjax. "
        "Use pickle for a pipeline, or for a model with classes of your own."
    )
