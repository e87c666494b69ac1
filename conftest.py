import os
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import qjax

SHARED_DATA = Path(__file__).parent.parent / "shared" / "data"


def pytest_configure():
    """Give each xdist worker a core, so that no library starts threads that only compete."""
    worker = os.environ.get("PYTEST_XDIST_WORKER")
    if worker and hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [cores[int(worker.removeprefix("gw")) % len(cores)]])
        threadpool_limits(1)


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
