"""Simulated random Pauli measurements of known states."""

from collections.abc import Callable

import numpy as np

from ._chains import Chain
from ._dense import Dense
from ._shadows import Snapshots

# For X, Y and Z: the bras of the eigenvalues +1 and -1.
_BRAS = np.array([[[1, 1], [1, -1]], [[1, -1j], [1, 1j]], [[2**0.5, 0], [0, 2**0.5]]]) / 2**0.5
_AMPLITUDES_AT_ONCE = 1 << 22


def draw_snapshots(part: Dense | Chain, count: int, random: np.random.Generator) -> Snapshots:
    n_states = len(part.array if isinstance(part, Dense) else part.sites[0])
    recipes = random.integers(3, size=(n_states, count, part.n_wires), dtype=np.int8)
    draw = _from_dense if isinstance(part, Dense) else _from_chain
    bits = [draw(part, number, own, random) for number, own in enumerate(recipes)]  # type: ignore[arg-type]
    return Snapshots(np.array(bits), recipes)


def _from_chain(
    chain: Chain, number: int, recipes: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    def expose(rest: np.ndarray, wire: int) -> np.ndarray:
        site = np.asarray(chain.sites[wire][number])
        return rest @ site.reshape(len(site), -1)

    return _measure(np.ones((len(recipes), 1)), expose, recipes, random)


def _from_dense(
    dense: Dense, number: int, recipes: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    state = np.asarray(dense.array[number], complex)
    # Each snapshot of a mixed state is one of an eigenvector, drawn by its eigenvalue.
    chances, vectors = (np.ones(1), state[:, None]) if state.ndim == 1 else np.linalg.eigh(state)
    chances = np.maximum(chances, 0)
    chunks = np.array_split(
        recipes, min(len(recipes), 1 + len(recipes) * len(state) // _AMPLITUDES_AT_ONCE)
    )
    bits = []
    for chunk in chunks:
        drawn = random.choice(len(chances), len(chunk), p=chances / chances.sum())
        bits.append(_measure(vectors.T[drawn], lambda rest, _: rest, chunk, random))
    return np.concatenate(bits)


def _measure(
    rest: np.ndarray,
    expose: Callable[[np.ndarray, int], np.ndarray],
    recipes: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray:
    """A qubit at a time. `expose` makes the next qubit the leading bit of what is left."""
    bits, snapshots = np.empty_like(recipes), np.arange(len(recipes))
    for wire, bases in enumerate(recipes.T):
        branches = _BRAS[bases] @ expose(rest, wire).reshape(len(bases), 2, -1)
        weights = np.sum(abs(branches) ** 2, axis=2)
        bits[:, wire] = outcome = random.random(len(bases)) * weights.sum(axis=1) >= weights[:, 0]
        chosen = snapshots, outcome.astype(int)
        rest = branches[chosen] / np.sqrt(weights[chosen])[:, None]
    return bits
