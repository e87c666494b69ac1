"""Exact simulation. `_choice.py` picks a route for each job, and no caller knows which ran."""

from ._simulate import reduced_states, statevector
from .states._states import States, sample_shadows

__all__ = ["States", "reduced_states", "sample_shadows", "statevector"]
