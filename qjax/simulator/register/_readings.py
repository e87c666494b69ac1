"""Inner products of a state's rows, from which the reduced states of some wires follow."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from qjax._linear import linear_map

from .._scan import buffered_scan
from .._tensors import Shuffle, mix_rows, pair_rows, shuffled


def _grouped(state: Array, side: int) -> Array:
    return state.reshape(-1, side, state.shape[-1])


def _products(side: int, tour: Shuffle, state: Array) -> Array:
    def read(state: Array, shuffle: Shuffle) -> tuple[Array, Array]:
        state = shuffled(shuffle, state)
        return state, pair_rows(_grouped(state, side), _grouped(state, side))

    return buffered_scan(read, state, tour.part(slice(-1)))[1]


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def row_products(side: int, tour: Shuffle, state: Array) -> Array:
    """(readings, side, side, samples): the products of the `side` rows that each order puts last.

    `tour` leads from the plain order through that of each reading, and back.
    """
    return _products(side, tour, state)


@row_products.defjvp
def _row_products_jvp(side: int, primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    def forward(known: tuple, change: Array) -> Array:
        return jax.jvp(partial(_products, side, known[0]), known[1:], (change,))[1]

    def transpose(known: tuple, slopes: Array) -> Array:
        """The state makes the tour again, so that no reordered copy of it is stored."""
        tour, state = known

        def add(pair: tuple[Array, Array], step: tuple[Shuffle, Array]) -> tuple:
            state, total = (shuffled(step[0], part) for part in pair)
            own = mix_rows(step[1], _grouped(state, side))
            return (state, total + own.reshape(state.shape)), None

        steps = tour.part(slice(-1)), slopes + slopes.swapaxes(1, 2)
        (_, total), _ = buffered_scan(add, (state, jnp.zeros_like(state)), steps)
        return shuffled(tour.part(-1), total)

    result = row_products(side, *primals)
    return result, linear_map(forward, transpose, primals, tangents[1], result)
