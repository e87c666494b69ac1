import os
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import qjax

SHARED_DATA = Path(__file__).parent.parent / "shared" / "data"
LESS_OPTIMISED = "--xla_backend_optimization_level=1"
# These compile many programs and run each on a few rows, so no optimisation repays its time.
UNOPTIMISED_TESTS = {
    "applications",
    "chains_and_shadows",
    "kernels",
    "laws",
    "qaoa",
    "routes",
    "shots",
    "simulator",
    "wide_circuits",
}


def pytest_configure():
    """Settings for the workers and subprocesses. A variable that is already set wins."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # the workers fill the cores
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # and share a GPU
    # Most of the suite's time is compiling, which these flags shorten. `.ci/run` repeats the
    # simulator's tests without them.
    flags = LESS_OPTIMISED
    if jax.__version_info__ < (0, 11):
        flags += " --xla_cpu_use_fusion_emitters=false"
    os.environ.setdefault("XLA_FLAGS", flags)


@pytest.fixture(autouse=True)
def _optimisation(request):
    brief = request.path.stem.removeprefix("test_") in UNOPTIMISED_TESTS
    jax.config.update(
        "jax_disable_most_optimizations", brief and LESS_OPTIMISED in os.environ["XLA_FLAGS"]
    )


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
