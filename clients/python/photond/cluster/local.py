"""A cluster on this machine: one worker for each GPU, or workers that share the CPU."""

import contextlib
import logging
import os
import subprocess
from collections.abc import Iterator

import dask.config
from distributed import Nanny, Scheduler, SpecCluster

# While one task encodes and delivers, the other keeps the device busy.
THREADS = 2
# Workers log nothing: a task's error reaches the client, and a heartbeat at shutdown logs noise.
QUIET = "import logging\nlogging.getLogger('distributed.worker').setLevel(logging.CRITICAL)\n"


def gpus() -> list[str]:
    """The visible GPUs, each as a value for CUDA_VISIBLE_DEVICES."""
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    try:
        found = subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()
    except (OSError, subprocess.CalledProcessError):
        return []
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return found
    return [gpu.strip() for gpu in visible.split(",") if _names_a_gpu(gpu)]


def _names_a_gpu(name: str) -> bool:
    return bool(name.strip()) and not name.strip().startswith("-")


@contextlib.contextmanager
def start(count: int, devices: list[str]) -> Iterator[SpecCluster]:
    """Starts `count` workers, spread over the GPUs. The cluster listens on loopback only."""
    common = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = common | {"nthreads": THREADS, "memory_limit": 0, "silence_logs": logging.ERROR}
    envs = [
        {"CUDA_VISIBLE_DEVICES": devices[i % len(devices)]} if devices else {} for i in range(count)
    ]
    cluster = SpecCluster(
        scheduler={"cls": Scheduler, "options": common | {"port": 0}},
        workers={
            i: {"cls": Nanny, "options": options | {"env": env, "preload": QUIET}}
            for i, env in enumerate(envs)
        },
        silence_logs=logging.ERROR,
    )
    # By default Dask gives up a worker that is not back within 15 seconds, and so loses its GPU.
    with dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}), cluster:
        yield cluster
