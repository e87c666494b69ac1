"""Circuit diagrams."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from qjax.circuits import Circuit, Cone
from qjax.circuits._internal import check_circuit
from qjax.kernels import CircuitKernel
from qjax.selection import Fit
from qjax.selection._internal import check_fit

from ._canvas import as_written, canvas

_MOST_GATES = 3000
_DATA, _OTHER, _OUTSIDE = "#ffbb78", "#aec7e8", "0.93"


def circuit(
    circuit: Circuit,
    *,
    cone: Cone | None = None,
    labels: Sequence[str] | None = None,
    columns: Sequence[int] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw a circuit's gates.

    Args:
        circuit: a circuit of at most 3,000 gates.
        cone: if given, only its gates are coloured.
        labels: a name for each wire; by default q0, q1 and so on.
        columns: the number to print for each of the circuit's data columns.
        ax: the axes to draw on; by default, a new figure's.

    Returns:
        The figure.
    """
    check_circuit(circuit)
    if len(circuit.gates) > _MOST_GATES:
        raise ValueError(f"{len(circuit.gates)} gates are too many to draw. Prune the circuit.")
    times = _times(circuit)
    length, n_qubits = max(times, default=0) + 1, circuit.n_qubits
    figure, ax = canvas(ax, height=0.8 + 0.42 * n_qubits, width=max(4, 1.8 + 0.42 * length))
    ax.hlines(range(n_qubits), -0.7, length - 0.3, color="0.6", linewidth=0.8, zorder=0)
    inside = set(range(len(times)) if cone is None else cone.gates)
    for position, (gate, time) in enumerate(zip(circuit.gates, times, strict=True)):
        read = [c if columns is None else columns[c] for c in circuit.columns_of_gate[position]]
        color = (_DATA if read else _OTHER) if position in inside else _OUTSIDE
        ink = "k" if position in inside else "0.6"
        ax.vlines(time, min(gate.wires), max(gate.wires), color=ink, linewidth=1.2, zorder=1)
        n_dots = 2 if gate.name == "cz" else int(gate.name.startswith("c"))
        ax.plot([time] * n_dots, gate.wires[:n_dots], "o", color=ink, markersize=5)
        text = gate.name.removeprefix("c").upper() + ("\nx" + ",".join(map(str, read))) * bool(read)
        for wire in gate.wires[n_dots:]:
            ax.add_patch(
                Rectangle((time - 0.42, wire - 0.36), 0.84, 0.72, fc=color, ec=ink, lw=0.6)
            )
            ax.text(time, wire, text, ha="center", va="center", fontsize=6.5, color=ink)
    labels = [f"q{wire}" for wire in range(n_qubits)] if labels is None else labels
    ax.set_yticks(range(n_qubits), labels, **as_written(labels))
    ax.set(xlim=(-0.7, length - 0.3), ylim=(n_qubits - 0.5, -0.5), xticks=[], frame_on=False)
    ax.tick_params(length=0)
    legend = [Patch(color=_DATA, label="reads the data"), Patch(color=_OTHER, label="other gates")]
    legend += [Patch(color=_OUTSIDE, label="outside the cone")] * (cone is not None)
    ax.legend(
        handles=legend,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=3,
        frameon=False,
        fontsize="small",
    )
    return figure


def pruned_circuit(
    fit: Fit, *, names: Sequence[str] | None = None, ax: Axes | None = None
) -> Figure:
    """Draw a fit's circuit, with each wire labelled by its original qubit or by what it reads.

    Args:
        fit: the result of `prune` or `train`.
        names: the names of all the columns of the table that it was trained on.
        ax: the axes to draw on; by default, a new figure's.

    Returns:
        The figure.
    """
    check_fit(fit)
    if not isinstance(fit.kernel, CircuitKernel):
        raise TypeError("This fit's kernel has no circuit to draw.")
    if names is not None and len(names) <= max(fit.columns, default=-1):
        raise ValueError(
            f"`names` must reach column {max(fit.columns)}, and has {len(names)} names."
        )
    gates, labels = fit.kernel.circuit, []
    for qubit, positions in zip(fit.qubits, gates.gates_on_wire, strict=True):
        read = sorted({fit.columns[c] for at in positions for c in gates.columns_of_gate[at]})
        labels.append(f"q{qubit}" if names is None else ", ".join(str(names[c]) for c in read))
    return circuit(gates, labels=labels, columns=fit.columns, ax=ax)


def _times(circuit: Circuit) -> list[int]:
    """Each gate as early as its wires allow, and no two joining lines on top of each other."""
    free, times = np.zeros(circuit.n_qubits, int), []
    crossed: set[tuple[int, int]] = set()
    for gate in circuit.gates:
        span, time = range(min(gate.wires), max(gate.wires) + 1), int(free[list(gate.wires)].max())
        while any((time, wire) in crossed for wire in span):
            time += 1
        crossed.update((time, wire) for wire in span)
        free[list(gate.wires)] = time + 1
        times.append(time)
    return times
