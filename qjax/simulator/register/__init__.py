"""The whole register: blocks, diagonal layers, the adjoint gradient and sampling."""

from ._diagonal_layers import mean_after_layers
from ._mixer_steps import MixerSteps, evolve_by_steps

__all__ = ["MixerSteps", "evolve_by_steps", "mean_after_layers"]
