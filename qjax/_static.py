"""The base of circuits and kernels: immutable pytrees with no leaves."""

import dataclasses
from functools import cached_property
from typing import Any, Self

import jax


class Static:
    """Structure that `jit` keys its compiled programs on.

    Dataclasses compare by their fields, so an equal object reuses a compiled program; other
    subclasses compare by identity. The hash is computed once.
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__hash__ is None:  # a subclass that defines __eq__ loses the inherited hash
            cls.__hash__ = Static.__hash__
        jax.tree_util.register_pytree_node(cls, Static._flatten, lambda itself, _: itself)

    def _flatten(self) -> tuple[tuple, Self]:
        hash(self)  # from here on, it may not change
        return (), self

    def _key(self) -> Any:
        if "__dataclass_fields__" not in vars(type(self)):
            return id(self)
        return tuple(getattr(self, field.name) for field in dataclasses.fields(self))  # type: ignore[arg-type]

    @cached_property
    def _hash(self) -> int:
        return hash(self._key())

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: Any) -> bool:
        return self is other or (type(self) is type(other) and self._key() == other._key())

    def __setattr__(self, name: str, value: Any) -> None:
        if "_hash" in vars(self):
            raise AttributeError(
                f"This {type(self).__name__} is in use, and compiled code would not see a change "
                f"to `{name}`. Make a new one."
            )
        super().__setattr__(name, value)

    def __deepcopy__(self, memo: dict) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        # Caches stay behind: a string's hash differs between processes.
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }
