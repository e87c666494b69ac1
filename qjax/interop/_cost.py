"""What some work will submit to a backend."""

from dataclasses import dataclass

# IBM's rule of thumb for the time that it charges: loading a job, and one shot with its reset.
_SECONDS_A_JOB, _SECONDS_A_SHOT = 2.0, 0.00035


@dataclass(frozen=True)
class Cost:
    """An upper bound on some work.

    Attributes:
        jobs, circuits, shots: totals over the whole work.
        two_qubit_gates: in the largest circuit, once it is in the device's own gates.
    """

    jobs: int
    circuits: int
    shots: int
    two_qubit_gates: int

    @property
    def qpu_seconds(self) -> float:
        """About how long the work occupies an IBM device, which is what IBM charges for."""
        return qpu_seconds(self.jobs, self.shots)

    def __str__(self) -> str:
        return (
            f"at most {self.circuits:,} circuit(s) in {self.jobs:,} job(s), {self.shots:,} shots "
            f"in all, and {self.two_qubit_gates:,} two-qubit gates in each circuit; "
            f"about {self.qpu_seconds:,.0f} QPU seconds on an IBM device"
        )


def qpu_seconds(jobs: int, shots: int) -> float:
    return _SECONDS_A_JOB * jobs + _SECONDS_A_SHOT * shots
