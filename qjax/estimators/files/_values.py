"""Models as JSON and plain arrays. Only the classes of `RECORDS` are ever built from a file."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from qjax._numerics import real_dtype
from qjax.circuits import Angle, Circuit
from qjax.simulator._internal import planned_order

from ._angles import angle_of, steps_of
from ._records import RECORDS, record_name


class Encoder:
    """Turns values into JSON, and collects the arrays and circuits that the JSON points to."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self.circuits: dict[Circuit, Any] = {}  # each is written once

    def __call__(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.ndarray) and value.dtype == object:
            return {"objects": self(value.tolist())}
        if isinstance(value, np.ndarray | jax.Array):
            self.arrays.append(np.asarray(value))
            return {"array" if isinstance(value, np.ndarray) else "jax_array": len(self.arrays) - 1}
        if isinstance(value, Angle):
            return {"angle": [self(step) for step in steps_of(value)]}
        if isinstance(value, Circuit):
            if value not in self.circuits:
                self.circuits[value] = self._record(value)
            return {"circuit": list(self.circuits).index(value)}
        if isinstance(value, np.random.RandomState):
            return {"random_state": self(value.get_state())}
        if type(value) in (list, tuple):
            items = [self(item) for item in value]
            return items if isinstance(value, list) else {"tuple": items}
        if isinstance(value, dict):
            return {"dict": [[self(key), self(item)] for key, item in value.items()]}
        return self._record(value)

    def _record(self, value: Any) -> dict[str, Any]:
        name = record_name(value)
        record = RECORDS[name]
        fields = {field: getattr(value, record.in_code(field)) for field in record.fields}
        if "backend" in fields:  # a real backend holds the account's token
            fields["backend"] = getattr(fields["backend"], "name", fields["backend"])
        entry = {"record": name, "fields": {key: self(item) for key, item in fields.items()}}
        if not record.fitted:
            return entry
        fitted = {record.in_file(k): self(v) for k, v in vars(value).items() if _is_fitted(k)}
        return entry | {"fitted": fitted} | _settings_of(value)


class Decoder:
    """Turns the JSON of the current version back into values."""

    def __init__(
        self, arrays: list[np.ndarray], circuit_records: list, stand_ins: Mapping[str, type]
    ) -> None:
        self._arrays, self._stand_ins = arrays, stand_ins
        self._circuits = [self(record) for record in circuit_records]

    def __call__(self, data: Any) -> Any:
        match data:
            case list():
                return [self(item) for item in data]
            case {"tuple": items}:
                return tuple(self(items))
            case {"dict": pairs}:
                return dict(self(pairs))
            case {"objects": items}:
                return np.array(self(items), object)
            case {"array": index}:
                return self._arrays[index]
            case {"jax_array": index}:
                # Doubles stay in NumPy while JAX is in float32, so that no digit is lost.
                array = self._arrays[index]
                return array if array.itemsize > real_dtype().itemsize else jax.device_put(array)
            case {"circuit": index}:
                return self._circuits[index]
            case {"random_state": state}:
                (random := np.random.RandomState()).set_state(self(state))
                return random
            case {"angle": steps}:
                return angle_of(steps)
            case {"planned_order": fisher_kernel}:
                kernel = self(fisher_kernel)
                return planned_order(kernel.circuit, kernel.cones)
            case {"record": _}:
                return self._record(data)
            case dict():
                raise ValueError(f"an entry has the unknown keys {list(data)}")
        return data

    def _record(self, entry: dict[str, Any]) -> Any:
        record, stand_in = RECORDS[entry["record"]], self._stand_ins.get(entry["record"])
        value = (stand_in or record.kind)(
            **{record.in_code(k): self(v) for k, v in entry["fields"].items()}
        )
        for key, item in entry.get("fitted", {}).items():
            if not record.fitted or not _is_fitted(key):
                raise ValueError(f"{key!r} is not a fitted attribute")
            setattr(value, record.in_code(key), self(item))
        if not stand_in:
            _restore_settings(value, entry)
        return value


def _is_fitted(attribute: str) -> bool:
    return attribute.endswith("_") and not attribute.startswith("_")


def _settings_of(estimator: Any) -> dict[str, Any]:
    """What `set_output` and the `set_*_request` methods chose. These are not parameters."""
    settings = {}
    if output := getattr(estimator, "_sklearn_output_config", {}).get("transform"):
        settings["output"] = output
    if hasattr(estimator, "_metadata_request"):
        routing = estimator.get_metadata_routing()
        settings["requests"] = {"fit": routing.fit.requests, "score": routing.score.requests}
    return settings


def _restore_settings(estimator: Any, entry: dict[str, Any]) -> None:
    if "output" in entry:
        estimator.set_output(transform=entry["output"])
    if "requests" in entry:
        from sklearn import config_context  # here, since a circuit loads without scikit-learn

        with config_context(enable_metadata_routing=True):
            for method in ("fit", "score"):
                if requests := entry["requests"][method]:
                    getattr(estimator, f"set_{method}_request")(**requests)
