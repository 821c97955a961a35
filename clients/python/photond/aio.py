"""The client for asyncio.

Each request is the blocking client's, run in a thread. So the two clients cannot differ, and
hashing an upload or reading a model's files never holds up the event loop.
"""

import asyncio
import concurrent.futures
import contextlib
import contextvars
import functools
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Callable,
    Coroutine,
    Generator,
    Iterable,
    Iterator,
    Mapping,
)
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from . import errors, interruption, local
from .client import Client, connect
from .files import AnyPath
from .frame import Frame
from .params import SweepParams, Variant
from .values import Json

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack  # Python 3.10 lacks them.

P = ParamSpec("P")
T = TypeVar("T")
AnyVariant = Variant | Mapping[str, Any]

MAX_REQUESTS = 128  # Further requests of a client wait for one of these to end.


def _threads(count: int) -> concurrent.futures.ThreadPoolExecutor:
    return concurrent.futures.ThreadPoolExecutor(count, "photond")


async def _in_thread(threads: concurrent.futures.Executor, work: Callable[[], T]) -> T:
    """Cancelling the task interrupts the thread, which hangs up and so cancels the daemon's job."""
    stop = None
    cancelled = False
    warnings: errors.Warnings = []

    def run() -> T:
        nonlocal stop
        # Only a request that has its turn takes file descriptors.
        with contextlib.closing(stop := interruption.Interruption()):
            if cancelled:
                stop.interrupt()
            interruption.CURRENT.set(stop)
            errors.DEFERRED_WARNINGS.set(warnings)
            return work()

    try:
        return await asyncio.wrap_future(threads.submit(contextvars.copy_context().run, run))
    except asyncio.CancelledError:
        cancelled = True
        if stop:
            stop.interrupt()
        raise
    finally:
        for message, category in warnings:
            errors.warn(message, category)


async def _frames(begin: Callable[[], Generator[Frame, None, None]]) -> AsyncGenerator[Frame, None]:
    """One thread runs all steps, so the generator is closed only after its last step has ended."""

    def generate() -> Generator[Frame, None, None]:
        yield from begin()

    thread, frames = _threads(1), generate()
    try:
        while (frame := await _in_thread(thread, lambda: next(frames, None))) is not None:
            yield frame
    finally:
        thread.submit(frames.close)
        thread.shutdown(wait=False)


class _BlockingIterator(Iterator[T]):
    """Lets another thread read an asynchronous iterator, which goes on running in this loop."""

    def __init__(self, items: AsyncIterator[T]) -> None:
        self._items = items
        self._loop = asyncio.get_running_loop()
        self._closed: concurrent.futures.Future[Any] = concurrent.futures.Future()

    async def _next(self) -> T:
        return await anext(self._items)

    def __next__(self) -> T:
        item = asyncio.run_coroutine_threadsafe(self._next(), self._loop)
        concurrent.futures.wait([item, self._closed], None, concurrent.futures.FIRST_COMPLETED)
        if item.cancel():
            raise interruption.Interrupted
        try:
            return item.result()
        except StopAsyncIteration:
            raise StopIteration from None

    def close(self) -> None:
        self._closed.set_result(None)


def _awaitable(
    method: Callable[Concatenate[Client, P], T],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def call(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await _in_thread(self._threads, lambda: method(self.blocking, *args, **kwargs))

    return call


def _iterable(
    method: Callable[Concatenate[Client, P], Generator[Frame, None, None]],
) -> Callable[Concatenate["AsyncClient", P], AsyncGenerator[Frame, None]]:
    @functools.wraps(method)
    def call(
        self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs
    ) -> AsyncGenerator[Frame, None]:
        return _frames(lambda: method(self.blocking, *args, **kwargs))

    return call


class AsyncClient:
    """The methods of `Client`, to await. `connect_async` and `start_async` make one.

    Requests may run concurrently. A cancelled task cancels its job, and leaves the client usable.
    """

    def __init__(self, blocking: Client) -> None:
        self.blocking = blocking
        self.address: str = blocking.address
        self.hello: Json = blocking.hello
        self._threads = _threads(MAX_REQUESTS)

    def __reduce__(self) -> tuple[Any, ...]:
        return AsyncClient, (self.blocking,)

    async def close(self) -> None:
        await asyncio.to_thread(self.blocking.close)

    async def __aenter__(self) -> "Self":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return f"{repr(self.blocking).removesuffix('>')}, for asyncio>"

    call = _awaitable(Client.call)
    status = _awaitable(Client.status)
    put = _awaitable(Client.put)
    upload = _awaitable(Client.upload)
    load = _awaitable(Client.load)
    edit = _awaitable(Client.edit)
    unload = _awaitable(Client.unload)
    render = _awaitable(Client.render)
    batch = _awaitable(Client.batch)
    set_view = _awaitable(Client.set_view)
    frame = _awaitable(Client.frame)
    subscribe = _iterable(Client.subscribe)
    save_checkpoint = _awaitable(Client.save_checkpoint)
    load_checkpoint = _awaitable(Client.load_checkpoint)
    checkpoints = _awaitable(Client.checkpoints)
    delete_checkpoint = _awaitable(Client.delete_checkpoint)
    resume = _awaitable(Client.resume)
    merge = _awaitable(Client.merge)

    async def sweep(
        self,
        variants: Iterable[AnyVariant] | AsyncIterable[AnyVariant],
        *,
        start: int = 0,
        chunk: int = 512,
        progress: bool | None = None,
        upload: bool = False,
        assets: Iterable[AnyPath] = (),
        **params: "Unpack[SweepParams]",
    ) -> AsyncGenerator[Frame, None]:
        """As `Client.sweep`. The variants may come from an asynchronous iterable too."""
        async with contextlib.AsyncExitStack() as stack:
            if isinstance(variants, AsyncIterable):
                variants = _BlockingIterator(aiter(variants))
                stack.callback(variants.close)
            own: Json = {"start": start, "chunk": chunk, "progress": progress}
            own |= {"upload": upload, "assets": assets, **params}
            frames = _frames(lambda: self.blocking.sweep(variants, **own))
            stack.push_async_callback(frames.aclose)
            async for frame in frames:
                yield frame


class _Opening(Coroutine[Any, Any, AsyncClient]):
    """Gives a client both to `await` and to `async with`."""

    def __init__(self, open_client: Callable[[], Client]) -> None:
        self._opening = self._open(open_client)

    async def _open(self, open_client: Callable[[], Client]) -> AsyncClient:
        thread = _threads(1)
        try:
            self._client = AsyncClient(await _in_thread(thread, open_client))
        finally:
            thread.shutdown(wait=False)
        return self._client

    def send(self, value: Any) -> Any:
        return self._opening.send(value)

    def throw(self, *error: Any) -> Any:
        return self._opening.throw(*error)

    def close(self) -> None:
        self._opening.close()

    def __await__(self) -> Generator[Any, None, AsyncClient]:
        return self._opening.__await__()

    async def __aenter__(self) -> AsyncClient:
        return await self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()


def connect_async(address: str | None = None, token: str | None = None) -> _Opening:
    """As `connect`, for `await` or `async with`."""
    return _Opening(lambda: connect(address, token))


def start_async(
    assets: AnyPath | Iterable[AnyPath] | None = None,
    *,
    program: AnyPath | None = None,
    **settings: Any,
) -> _Opening:
    """As `start`, for `await` or `async with`."""
    return _Opening(lambda: local.start(assets, program=program, **settings))
