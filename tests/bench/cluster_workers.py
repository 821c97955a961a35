"""Many Dask workers in one process, whose daemons are simulated and take no time."""

import asyncio
import os
import resource
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import dask.config
from distributed import Worker

from photond import Frame
from photond.cluster import Scene, tasks

Json = dict[str, Any]

STATE = {"hash": "", "warnings": [], "files": {}, "triangles": 0, "bounds": {}, "duration": 0}
NOISE = os.urandom(8 << 20)


class Simulated:
    """Stands for a node and its daemon. A picture has as many bytes as its `width`."""

    def run(self, _: Scene, work: Callable[[Any, Json], object], load: bool = True) -> object:
        return work(self, STATE | {"job": "", "issued": {}})

    def render(self, width: int = 1, index: int = 0, **_: object) -> Frame:
        return Frame({"format": "png", "bytes": width}, NOISE[:width], index)

    def merge(self, _: object, **__: object) -> Frame:
        return self.render()

    def sweep(self, variants: list[Json], width: int, **_: object) -> Iterator[Frame]:
        return (self.render(width, index) for index in range(len(variants)))


async def serve(scheduler: str, count: int, folder: str) -> None:
    options: Json = {"nthreads": 2, "memory_limit": 0, "dashboard": False}
    options["local_directory"] = folder
    options["executor"] = ThreadPoolExecutor(1)  # Thousands of threads would fight for the GIL.
    workers = [await Worker(scheduler, host="127.0.0.1", **options) for _ in range(count)]
    await asyncio.gather(*(worker.finished() for worker in workers))


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    # What each worker does to watch itself would fill this one process. Heartbeats stay.
    quiet = {"worker.profile.enabled": False, "admin.tick.interval": "1h"}
    quiet |= {"admin.system-monitor.interval": "1h", "admin.tick.cycle": "1h"}
    quiet |= {"worker.use-file-locking": False}  # Each would try the locks of all the others.
    dask.config.set({f"distributed.{key}": value for key, value in quiet.items()})
    vars(tasks)["node"] = Simulated
    asyncio.run(serve(sys.argv[1], int(sys.argv[2]), sys.argv[3]))
