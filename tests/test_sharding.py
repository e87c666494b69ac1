"""Several devices and hosts. Each case needs its own processes, set up before JAX starts."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest

import qjax

SCRIPT = """
import json, sys, jax, numpy as np, qjax
if len(sys.argv) > 1:
    address = f"127.0.0.1:{sys.argv[1]}"
    jax.distributed.initialize(address, 2, int(sys.argv[2]), coordinator_bind_address=address)
devices = "all" if jax.device_count() > 1 else None
x = np.random.default_rng(0).normal(size=(103, 4))
y, key = np.sign(x[:, 0] * x[:, 1]), jax.random.key(0)
kernel = qjax.ProjectedKernel(qjax.brickwork(4, 1))
results = []
for rows in (103, 7):  # more and fewer than the features
    value, gradient = jax.value_and_grad(qjax.alignment, 1)(
        kernel, kernel.init(key), x[:rows], y[:rows], devices=devices
    )
    results += [float(value), *np.asarray(gradient["angles"]).tolist()]
fit = qjax.train(kernel, x, y, key=key, steps=10, max_rounds=2, devices=devices)
results += [*fit.history, *np.asarray(fit.weights).tolist()]
if len(sys.argv) == 1:  # on one host
    selector = qjax.LightConeSelector(depth=1, steps=10, devices=devices, random_state=0).fit(x, y)
    results.append(selector.held_out_alignment_)
print(json.dumps([jax.device_count(), results]))
"""


def start(n_devices, *arguments):
    settings = {"JAX_NUM_CPU_DEVICES": str(n_devices), "JAX_PLATFORMS": "cpu"}
    settings["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"  # nearly all the time is compiling
    # A proxy from the environment would be asked for the loopback address too.
    inherited = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    command = [sys.executable, "-c", SCRIPT, *map(str, arguments)]
    return subprocess.Popen(command, env=inherited | settings, stdout=subprocess.PIPE, text=True)


def finish(*processes):
    try:
        return [json.loads(p.communicate(timeout=240)[0].splitlines()[-1]) for p in processes]
    finally:
        for process in processes:
            process.kill()


def test_four_devices_and_two_hosts_equal_one_device():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (_, expected), *others = finish(start(1), start(4), start(1, port, 0), start(1, port, 1))
    assert [count for count, _ in others] == [4, 2, 2]
    for count, results in others:
        np.testing.assert_allclose(results, expected if count == 4 else expected[:-1], atol=2e-4)


def test_more_devices_than_there_are():
    kernel = qjax.ProjectedKernel(qjax.brickwork(2, 0))
    with pytest.raises(ValueError, match="`devices` is 999"):
        qjax.alignment(kernel, {}, np.eye(2), [0, 1], devices=999)
