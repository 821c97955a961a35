"""The client for asyncio, and subscriptions."""

import asyncio
import contextlib
import itertools

import numpy as np
import pytest
from documents import ENDLESS, SMALL
from harness import BINARIES
from python_client import STUDIO

import photond


def run(daemon, scenario):
    """Runs `scenario(api, jobs)`, where `await jobs(n)` waits until the daemon has n jobs."""

    async def main():
        with daemon.connect() as watcher:

            def jobs(count):
                return asyncio.to_thread(watcher.until, lambda s: len(s["jobs"]) == count, 20)

            async with photond.connect_async(daemon.address) as api:
                await api.load(STUDIO)
                await scenario(api, jobs)

    asyncio.run(main())


async def cancel(task):
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


def test_it_has_each_method_of_the_blocking_client():
    public = {name for name in dir(photond.Client) if not name.startswith("_")}
    assert public <= set(dir(photond.AsyncClient))


def test_concurrent_requests_give_the_blocking_clients_pictures(daemon):
    async def scenario(api, _):
        frames = await asyncio.gather(*(api.render(seed=seed, **SMALL) for seed in range(6)))
        for seed, frame in enumerate(frames):
            assert np.array_equal(frame, api.blocking.render(seed=seed, **SMALL))
        with pytest.raises(photond.InvalidParamsError, match="spp"):
            await api.render(spp=0)
        with pytest.warns(photond.SceneWarning, match="quality") as caught:
            await api.render(quality=5, **SMALL)
        assert caught[0].filename == __file__

    run(daemon, scenario)


@pytest.mark.parametrize("flags", [(), ("--listen", "tcp:127.0.0.1:0")])
def test_a_cancelled_task_cancels_its_job_and_no_other(start_daemon, flags):
    async def scenario(api, jobs):
        first, second = (asyncio.create_task(api.render(job=job, **ENDLESS)) for job in "ab")
        await jobs(2)
        await cancel(first)
        await jobs(1)
        assert [job["job"] for job in (await api.status())["jobs"]] == ["b"]
        await cancel(second)
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(api.render(**ENDLESS), 0.05)
        await jobs(0)
        assert (await api.render(**SMALL)).spp == 4

    run(start_daemon(*flags), scenario)


def test_a_sweep_reads_an_asynchronous_generator(daemon):
    async def variants():
        for fov in range(20, 25):
            await asyncio.sleep(0)
            yield {"camera": {"fov": fov}}

    async def scenario(api, _):
        frames = api.sweep(variants(), start=1, chunk=2, **SMALL)
        assert [frame.camera["fov"] async for frame in frames] == [21, 22, 23, 24]

    run(daemon, scenario)


def test_a_sweep_ends_with_its_loop_or_its_task(daemon):
    async def stalled():
        yield ENDLESS
        await asyncio.Event().wait()

    async def scenario(api, jobs):
        async def consume(variants):
            return [frame async for frame in api.sweep(variants, chunk=1)]

        async for _ in api.sweep(itertools.chain([SMALL], itertools.repeat(ENDLESS)), chunk=2):
            await jobs(1)
            break
        await jobs(0)
        for variants in ([ENDLESS], stalled()):
            task = asyncio.create_task(consume(variants))
            await jobs(1)
            await cancel(task)
            await jobs(0)

    run(daemon, scenario)


def test_a_subscription_follows_its_view_until_that_is_deleted(daemon):
    async def scenario(api, _):
        await api.set_view(**SMALL)
        async with contextlib.aclosing(api.subscribe(max_fps=1000)) as frames:
            for seed in range(4):  # These are more frames than may be unconfirmed.
                epoch = (await api.set_view(seed=seed))["epoch"]
                async for frame in frames:
                    if frame.facts["epoch"] >= epoch and frame.facts["done"]:
                        break
                assert np.array_equal(frame, await api.render(seed=seed, **SMALL))
            await api.call("view.delete")
            with pytest.raises(photond.NotFoundError):
                await anext(frames)

    run(daemon, scenario)


def test_a_private_daemon_starts_and_stops():
    async def main():
        api = await photond.start_async(program=BINARIES / "photond", device="cpu")
        assert (await api.status())["scenes"] == []
        await api.close()
        assert api.blocking.process.returncode == 0

    asyncio.run(main())
