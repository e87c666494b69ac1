"""Qiskit, PennyLane and IBM Runtime. Each library loads when a name that needs it is used."""

from contextlib import suppress
from typing import Any

import lazy_loader

_EXTRAS = {
    **dict.fromkeys(("qiskit", "qiskit_aer", "qiskit_ibm_runtime"), "qiskit"),
    **dict.fromkeys(("pennylane", "autoray"), "pennylane"),
}

_load, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    try:
        return _load(name)
    except ModuleNotFoundError as error:
        missing = str(error.name).partition(".")[0]
        if missing not in _EXTRAS:
            raise
        raise ModuleNotFoundError(
            f"qjax.interop.{name} needs the {_EXTRAS[missing]} extra, as {missing} is not "
            f'installed. In the qjax checkout, run: pip install ".[{_EXTRAS[missing]}]"',
            name=missing,
        ) from None


def __dir__() -> list[str]:
    """The names whose extra is installed, because `help` reads every name that is listed."""
    usable = []
    for name in __all__:
        with suppress(ModuleNotFoundError):
            _load(name)
            usable.append(name)
    return usable
