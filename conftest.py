from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import qjax

SHARED_DATA = Path(__file__).parent.parent / "shared" / "data"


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
