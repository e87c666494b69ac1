"""Bringing the manifest of an older file up to the current version, one version at a time.

A migration rewrites one JSON object, whose contents are already rewritten. It reads nothing from
the rest of qjax, so it keeps its meaning however the code changes.
"""

import json
from collections.abc import Callable
from typing import Any

JsonObject = dict[str, Any]

_RECORD_OF_CLASS = {
    "Gate": "gate",
    "Circuit": "circuit",
    "ProjectedKernel": "projected-kernel",
    "NoisyProjectedKernel": "noisy-projected-kernel",
    "FisherKernel": "fisher-kernel",
    "FidelityKernel": "fidelity-kernel",
    "Overlaps": "term-overlaps",
    "Fit": "kernel-fit",
    "ExplicitFit": "explicit-fit",
    "Ordering": "column-orders",
    "LightConeSelector": "selector",
    "Standardizer": "column-scaling",
    "Embedding": "feature-map",
    "Member": "kernel-machine",
    "LightConeClassifier": "classifier",
    "LightConeRegressor": "regressor",
    "LightConeFeatures": "feature-transformer",
    "Ising": "ising-problem",
    "Diagonal": "diagonal-problem",
    "Angles": "qaoa-angles",
    "Coreset": "coreset",
    "Round": "sampling-round",
    "Split": "cluster-split",
    "CoresetKMeans": "clusterer",
}


def _from_version_1(entry: JsonObject) -> JsonObject:
    """Version 1 named Python classes, and nested each angle's operands inside it."""
    if "class" not in entry:
        return entry
    fields, fitted = entry["fields"], entry.get("fitted", {})
    if entry["class"] == "Angle":
        return {"angle": _flat_steps(fields["op"], fields["args"]["tuple"])}
    name = _RECORD_OF_CLASS[entry["class"]]
    # The fields that version 2 added get the values that keep an old model as it was.
    if name == "column-scaling":
        fields |= {"low": -3.0, "high": 3.0, "ranked": {"tuple": []}, "knots": []}
    if name == "selector":
        fields["n_features_to_select"] = "auto"
        if fitted:
            tested = fitted["p_values_"] is not None
            fitted["p_cutoff_"] = fields["alpha"] / fitted["n_features_in_"] if tested else None
            fitted |= {"relevant_": fitted["support_"], "ranking_": None, "interactions_": []}
            fitted |= {"n_units_": None, "unit_kind_": "rows"}
    if name == "feature-map":
        # Fisher features came in the order that the planner happened to leave them in.
        kernel = fields["kernel"]
        fields["feature_order"] = (
            {"planned_order": kernel} if kernel["record"] == "fisher-kernel" else None
        )
    if name == "kernel-machine":
        fields |= {"slopes": None, "calibration": None, "centres_are_rows": False}
    if name == "feature-transformer":
        fields["target_kind"] = "auto"
    if "standardizer_" in fitted:
        fitted |= {"scaler_": fitted.pop("standardizer_"), "trend_": None}
    if name == "qaoa-angles":
        fields["value"] = None
    if name == "clusterer":
        fields |= {"refine": False, "sampled_refinement_cuts": 0}
        if fitted:
            unrefined = None if fields["lloyd_steps"] else fitted["inertia_"]
            fitted |= {"unrefined_inertia_": unrefined, "tree_": None, "n_refinement_cuts_": 0}
    return {"record": name, "fields": fields, "fitted": fitted}


def _flat_steps(operation: str, operands: list[Any]) -> list[list[Any]]:
    leaves = ("constant", "parameter", "scale", "column")
    if operation in leaves:
        return [[operation, *operands]]
    steps: list[list[Any]] = []
    results = []
    for operand in operands:
        shift = len(steps)
        for name, *arguments in operand["angle"]:
            steps.append(
                [name, *(arguments if name in leaves else (at + shift for at in arguments))]
            )
        results.append(len(steps) - 1)
    return [*steps, [operation, *results]]


# For each released version, the migration to the next.
MIGRATIONS: dict[int, Callable[[JsonObject], JsonObject]] = {1: _from_version_1}
FORMAT_VERSION = max(MIGRATIONS) + 1


def upgraded(manifest: JsonObject) -> JsonObject:
    """The manifest as the current version would write it. The user's metadata is left alone."""
    values = {key: manifest[key] for key in ("model", "circuits")}
    for version in range(manifest["version"], FORMAT_VERSION):
        values = json.loads(json.dumps(values), object_hook=MIGRATIONS[version])
    return manifest | values | {"version": FORMAT_VERSION}
