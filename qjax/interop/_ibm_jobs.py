"""Jobs on a real IBM device, each paid for once."""

import math
import secrets
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any, NoReturn

import numpy as np
from qiskit_ibm_runtime import IBMBackend, Sampler
from qiskit_ibm_runtime import exceptions as runtime
from qiskit_ibm_runtime.options_models import SamplerOptions

from ._cost import qpu_seconds
from ._journal import Entry, Journal
from ._work import REGISTER, Work

_TAG_PREFIX = "qjax-"
# A job that passes its time limit is cancelled and still charged, so the limit is generous.
_TIME_FACTOR, _SPARE_SECONDS = 3, 20
_FAILED = (
    runtime.RuntimeJobFailureError,
    runtime.RuntimeJobMaxTimeoutError,
    runtime.RuntimeInvalidStateError,
)


class IBMJobs:
    """A job's journal entry is a random tag from before it is sent, and then the job's id."""

    def __init__(self, backend: IBMBackend, journal: Journal, options: Mapping[str, Any]) -> None:
        self.backend, self.journal = backend, journal
        self.options = SamplerOptions(**options)
        self.options_text = repr(sorted(options.items())) if options else ""
        if "default_shots" in options or self.options.execution.meas_type != "classified":
            raise ValueError(
                "`options` cannot set default_shots or execution.meas_type: each call gives its "
                "`shots`, and reads bits."
            )

    def submit(self, work: Work, random: np.random.Generator) -> Callable[[], np.ndarray]:
        """Queue the work, unless an interrupted run did. The result waits for its bits."""
        entry = self.journal.entry(work.request(self.backend.name) + self.options_text)
        if (saved := entry.read()) is None:
            entry.write(tag := _TAG_PREFIX + secrets.token_hex(16))
            entry.write(self._send(work, tag))
        elif saved.startswith(_TAG_PREFIX):  # no reply came, so it may or may not have arrived
            entry.write(self._find(saved) or self._send(work, saved))
        return partial(self._collect, work, entry)

    def _send(self, work: Work, tag: str) -> str:
        options = deepcopy(self.options)
        options.environment.job_tags = [*options.environment.job_tags, tag]
        if options.max_execution_time is None:
            seconds = qpu_seconds(1, len(work.values) * work.shots)
            options.max_execution_time = math.ceil(_TIME_FACTOR * seconds + _SPARE_SECONDS)
        sampler = Sampler(mode=self.backend, options=options)
        try:
            return sampler.run([(work.native, work.values)], shots=work.shots).job_id()
        except (runtime.IBMError, OSError) as error:  # a lost reply looks like a refusal
            # A network error's text can quote a proxy's password.
            reason = error.message if isinstance(error, runtime.IBMError) else type(error).__name__
            raise RuntimeError(
                f"Backend {self.backend.name!r} did not confirm the job ({reason}). Running again "
                f"looks for it by its tag, {tag}, and sends it only if it never arrived."
            ) from None

    def _find(self, tag: str) -> str | None:
        # An account can have several instances, and a search reads only one.
        instance = getattr(self.backend, "_instance", None)
        try:
            jobs = self.backend.service.jobs(job_tags=[tag], instance=instance)
        except Exception as error:
            raise RuntimeError(
                f"Could not ask {self.backend.name!r} whether the job tagged {tag} arrived "
                f"({type(error).__name__}), so nothing was sent. Running again asks once more."
            ) from None
        return jobs[0].job_id() if jobs else None

    def _collect(self, work: Work, entry: Entry) -> np.ndarray:
        job = f"Job {entry.read()} on {self.backend.name!r}"

        def give_up(what_happened: str) -> NoReturn:
            entry.forget()
            raise RuntimeError(
                f"{job} {what_happened}. Running again sends it afresh, and pays for it again."
            ) from None

        try:
            result = self.backend.service.job(entry.read()).result()
            bits = result[0].data[REGISTER].to_bool_array(order="little") if result else None
        except _FAILED as error:
            give_up(f"failed: {error.message.rstrip('.')}")
        except Exception as error:
            if isinstance(error, runtime.RuntimeJobNotFound):
                give_up("is unknown to this account")
            if getattr(error, "status_code", None) == 404:
                give_up("has finished, but the service no longer has its result")
            raise RuntimeError(
                f"{job} could not be read ({type(error).__name__}). Running again tries to "
                f"collect it. To send it afresh instead, and pay again, delete {entry.path}."
            ) from None
        if bits is None or bits.size < math.prod(work.shape):
            give_up("has finished, but its result is empty or incomplete")
        # Twirling rounds the shots up.
        return bits.reshape(len(work.values), -1, work.native.num_clbits)[:, : work.shots]
