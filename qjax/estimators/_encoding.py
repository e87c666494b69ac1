"""Models as JSON and plain arrays. Only the classes listed here are ever built from a file."""

import dataclasses
from typing import Any

import jax
import numpy as np
from sklearn.base import BaseEstimator

from qjax import circuits, clustering, kernels, qaoa, selection
from qjax._numerics import real_dtype

from ._coreset_kmeans import CoresetKMeans
from ._embeddings import Embedding
from ._ensemble import Member
from ._predictors import LightConeClassifier, LightConeFeatures, LightConeRegressor
from ._selector import LightConeSelector

_SAVABLE: list[Any] = [
    *(circuits.Angle, circuits.Gate, circuits.Circuit),
    *(*kernels.KERNELS.values(), kernels.NoisyProjectedKernel, kernels.Overlaps),
    *(selection.Fit, selection.ExplicitFit, selection.Ordering, selection.Standardizer),
    *(qaoa.Ising, qaoa.Diagonal, qaoa.Angles),
    *(clustering.Coreset, clustering.Round, clustering.Split),
    *(Embedding, Member, CoresetKMeans, LightConeSelector),
    *(LightConeClassifier, LightConeFeatures, LightConeRegressor),
]
_CLASSES = {kind.__name__: kind for kind in _SAVABLE}
# Settings that point at this process or at an account, not at the model.
_NOT_SAVED = ("devices", "sampler")


class Encoder:
    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self.circuits: dict[circuits.Circuit, Any] = {}  # each is written once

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
        if isinstance(value, circuits.Circuit):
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
        name = type(value).__name__
        if _CLASSES.get(name) is not type(value):
            raise TypeError(
                f"A {name} cannot be saved: loading it would need code from outside qjax. "
                "Use pickle for a pipeline, or for a model with classes of your own."
            )
        fitted = {}
        if isinstance(value, BaseEstimator):
            fields = {k: v for k, v in value.get_params(deep=False).items() if k not in _NOT_SAVED}
            if (backend := fields.get("backend")) is not None:
                fields["backend"] = getattr(backend, "name", backend)
            fitted = {k: self(v) for k, v in vars(value).items() if k.endswith("_")}
        elif isinstance(value, tuple):
            fields = value._asdict()  # type: ignore[attr-defined]
        else:
            fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
        record = {"class": name, "fields": {key: self(item) for key, item in fields.items()}}
        return record | {"fitted": fitted} if fitted else record


class Decoder:
    def __init__(self, arrays: list[np.ndarray], circuit_records: list) -> None:
        self._arrays = arrays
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
            case {"class": name, "fields": fields}:
                value = _CLASSES[name](**{key: self(item) for key, item in fields.items()})
                for key, item in data.get("fitted", {}).items():
                    if key.startswith("_") or not key.endswith("_"):
                        raise ValueError(f"{key!r} is not a fitted attribute")
                    setattr(value, key, self(item))
                return value
            case dict():
                raise ValueError(f"an entry has the unknown keys {list(data)}")
        return data
