"""Quantum data. Each form gives its Pauli expectations on some of its wires."""
