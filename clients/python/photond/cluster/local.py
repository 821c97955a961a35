"""A cluster on this machine: one worker for each GPU, or workers that share the CPU."""

import contextlib
import itertools
import logging
import os
import re
import subprocess
from collections.abc import Iterator

import dask.config
from distributed import Nanny, Scheduler, SpecCluster

# While one task encodes and delivers, the other keeps the device busy.
THREADS = 2
# Workers log nothing: a task's error reaches the client, and a heartbeat at shutdown logs noise.
QUIET = "import logging\nlogging.getLogger('distributed.worker').setLevel(logging.CRITICAL)\n"


def _installed() -> dict[str, list[str]]:
    """Each card's UUID, with those of its MIG instances, which nvidia-smi lists below the card."""
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return {}
    cards: dict[str, list[str]] = {}
    instances: list[str] = []
    for uuid in re.findall(r"\b(?:GPU|MIG)-[\w/-]+", listing.stdout):
        if uuid.startswith("GPU-"):
            cards[uuid] = instances = []
        else:
            instances.append(uuid)
    return cards


def _find(entry: str, cards: dict[str, list[str]]) -> str | None:
    """What an entry of CUDA_VISIBLE_DEVICES stands for: an index, or the UUID that it begins."""
    if re.fullmatch(r"[0-9]{1,9}", entry):
        return str(int(entry)) if int(entry) < len(cards) else None
    if entry.startswith("MIG-GPU-"):  # An older form, which drivers still take but no longer list.
        return entry
    uuids = [*cards, *itertools.chain(*cards.values())]
    found = [uuid for uuid in uuids if entry[:4] in ("GPU-", "MIG-") and uuid.startswith(entry)]
    return found[0] if len(found) == 1 else None


def gpus() -> list[str]:
    """The visible GPUs and MIG instances, each as a value for CUDA_VISIBLE_DEVICES."""
    cards = _installed()
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return [uuid for card, instances in cards.items() for uuid in instances or [card]]
    # CUDA stops at the first entry that names no device, such as -1.
    entries = (_find(entry.strip(), cards) for entry in visible.split(","))
    return list(dict.fromkeys(filter(None, itertools.takewhile(bool, entries))))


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
