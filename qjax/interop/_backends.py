"""Finding a backend by name. Qiskit reads the credentials; qjax never sees them."""

import difflib

from qiskit.providers import BackendV2
from qiskit.providers.exceptions import QiskitBackendNotFoundError
from qiskit_ibm_runtime import QiskitRuntimeService, fake_provider
from qiskit_ibm_runtime.accounts import AccountNotFoundError


def find_backend(name: str) -> BackendV2:
    classes = vars(fake_provider).values()
    fakes = {c.backend_name: c for c in classes if getattr(c, "backend_name", None)}
    if name in fakes:
        return fakes[name]()
    if not name.startswith("ibm"):  # a slip of the pen needs no account to be told so
        raise _unknown(name, list(fakes), "Names start with fake_ (local) or ibm_ (real).")
    try:
        service = QiskitRuntimeService()
        try:
            return service.backend(name)
        except QiskitBackendNotFoundError:
            names = [backend.name for backend in service.backends()]
    except AccountNotFoundError:
        raise ValueError(
            f"Backend {name!r} needs an IBM Quantum account, and none was found. Save one with "
            "QiskitRuntimeService.save_account, or use a local backend such as fake_rome."
        ) from None
    except Exception as error:  # its text can quote a token or a proxy's password
        raise RuntimeError(
            f"Could not reach backend {name!r} ({type(error).__name__}). Check the network and "
            "your saved IBM Quantum account."
        ) from None
    raise _unknown(name, names, f"This account has: {', '.join(names) or 'none'}.")


def _unknown(name: str, known: list[str], advice: str) -> ValueError:
    guesses = "".join(f" Did you mean {g!r}?" for g in difflib.get_close_matches(name, known, 1))
    return ValueError(f"Unknown backend {name!r}.{guesses} {advice}")
