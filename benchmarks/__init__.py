"""Speed, memory and quality measurements. Run `python -m benchmarks --help`."""

import os

# Some jobs run in a process of their own, which needs a share of the GPU.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
