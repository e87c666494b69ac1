"""A linear map whose transpose is written by hand.

`jax.custom_vjp` would do the same for gradients, but it forbids forward mode, which researchers
use for the Jacobian of a state. A `jax.custom_jvp` rule that returns `linear_map` keeps both.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_derivatives import SymbolicZero
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

_primitive = Primitive("qjax_linear_map")
_primitive.multiple_results = True


def linear_map(
    forward: Callable[[Any, Any], Any],
    transpose: Callable[[Any, Any], Any],
    known: Any,
    linear: Any,
    like: Any,
) -> Any:
    """`forward(known, linear)`, which is shaped `like` the given pytree, and linear in `linear`.

    Reverse mode calls `transpose(known, cotangent)`, and keeps only `known` for it.
    """
    known_leaves, known_tree = jax.tree.flatten(known)
    leaves, tree = jax.tree.flatten((known, linear))
    results, result_tree = jax.tree.flatten(like)
    found = _primitive.bind(
        *leaves,
        forward=lambda *leaves: jax.tree.leaves(forward(*jax.tree.unflatten(tree, leaves))),
        transpose=lambda cotangents, *leaves: jax.tree.leaves(
            transpose(
                jax.tree.unflatten(known_tree, leaves), jax.tree.unflatten(result_tree, cotangents)
            )
        ),
        n_known=len(known_leaves),
        types=tuple((result.shape, result.dtype) for result in results),
    )
    return jax.tree.unflatten(result_tree, found)


def with_zeros(primals: Any, tangents: Any) -> Any:
    """The tangents, with the symbolic zeros among them written out."""
    return jax.tree.map(
        lambda own, change: jnp.zeros_like(own) if isinstance(change, SymbolicZero) else change,
        primals,
        tangents,
    )


def _run(*leaves: Array, forward: Callable, **_: Any) -> list[Array]:
    return forward(*leaves)


def _result_types(*leaves: Any, types: tuple, **_: Any) -> list[Any]:
    return [leaves[-1].update(shape=shape, dtype=dtype, weak_type=False) for shape, dtype in types]


def _transpose(cotangents: list, *leaves: Any, transpose: Callable, n_known: int, **_: Any) -> list:
    found = transpose(list(map(ad.instantiate_zeros, cotangents)), *leaves[:n_known])
    wanted = map(ad.is_undefined_primal, leaves[n_known:])
    return [None] * n_known + [c if want else None for c, want in zip(found, wanted, strict=True)]


def _differentiate(primals: Sequence, tangents: Sequence, *, forward: Callable, **_: Any) -> tuple:
    return jax.jvp(forward, tuple(primals), tuple(map(ad.instantiate_zeros, tangents)))


def _batch(leaves: Sequence[Array], axes: Sequence[int | None], **params: Any) -> tuple[list, list]:
    n_known = params["n_known"]
    size = next(leaf.shape[at] for leaf, at in zip(leaves, axes, strict=True) if at is not None)
    linear = [
        jnp.broadcast_to(leaf, (size, *leaf.shape)) if at is None else jnp.moveaxis(leaf, at, 0)
        for leaf, at in zip(leaves[n_known:], axes[n_known:], strict=True)
    ]
    params["forward"] = jax.vmap(params["forward"], (*axes[:n_known], *[0] * len(linear)))
    params["transpose"] = jax.vmap(params["transpose"], (0, *axes[:n_known]))
    params["types"] = tuple(((size, *shape), dtype) for shape, dtype in params["types"])
    return _primitive.bind(*leaves[:n_known], *linear, **params), [0] * len(params["types"])


_primitive.def_impl(_run)
_primitive.def_abstract_eval(_result_types)
mlir.register_lowering(_primitive, mlir.lower_fun(_run, multiple_results=True))
ad.primitive_jvps[_primitive] = _differentiate
ad.primitive_transposes[_primitive] = _transpose
batching.primitive_batchers[_primitive] = _batch
