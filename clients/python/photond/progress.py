"""Progress bars, where tqdm is installed."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from .wire import Json


@contextlib.contextmanager
def _bar(wanted: bool | None, **options: Any) -> Iterator[Any]:
    """With `wanted` None, there is a bar only in a terminal or a notebook, and only with tqdm."""
    bar = None
    if wanted is not False:
        try:
            from tqdm.auto import tqdm
        except ImportError:
            if wanted:
                raise ImportError("a progress bar needs tqdm: install photond[progress]") from None
        else:
            bar = tqdm(disable=False if wanted else None, **options)
    with contextlib.nullcontext() if bar is None else bar:
        yield bar


@contextlib.contextmanager
def counter(
    wanted: bool | None, total: int | None, done: int = 0, unit: str = "picture"
) -> Iterator[Callable[[int], object]]:
    """Gives a function that adds to the count."""
    with _bar(wanted, total=total, initial=done, unit=unit) as bar:
        yield (lambda _: None) if bar is None else bar.update


@contextlib.contextmanager
def follower(wanted: bool) -> Iterator[Callable[[Json], None]]:
    """Gives a function that shows a request's `progress` events."""
    with _bar(wanted, unit="spp", leave=False) as bar:

        def show(event: Json) -> None:
            bar.total = event.get("target_spp", bar.total)
            bar.n = event.get("spp", bar.n)
            bar.set_description(event.get("stage"))

        yield show
