"""Qiskit, PennyLane and IBM Runtime. Each library loads when a name that needs it is used."""

from typing import Any

import lazy_loader

_EXTRAS = {
    **dict.fromkeys(("qiskit", "qiskit_aer", "qiskit_ibm_runtime"), "qiskit"),
    **dict.fromkeys(("pennylane", "autoray"), "pennylane"),
}

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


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
