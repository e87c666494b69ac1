import os
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import qjax

SHARED_DATA = Path(__file__).parent.parent / "shared" / "data"


def pytest_configure():
    """Settings for the workers and subprocesses. A variable that is already set wins."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # the workers fill the cores
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # and share a GPU
    # Most of the suite's time is compiling, which these flags halve. `.ci/run` repeats the
    # simulator's tests without them.
    flags = "--xla_backend_optimization_level=1"
    if jax.__version_info__ < (0, 11):
        flags += " --xla_cpu_use_fusion_emitters=false"
    os.environ.setdefault("XLA_FLAGS", flags)


@pytest.fixture(autouse=True)
def _docstring_names(doctest_namespace):
    doctest_namespace.update(jax=jax, jnp=jnp, np=np, qjax=qjax)


@pytest.fixture
def float64():
    with jax.enable_x64(True):
        yield


@pytest.fixture
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public tables in ../shared/data are absent")
    return SHARED_DATA
