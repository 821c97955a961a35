"""Renders on many GPUs, with Dask distributed. It needs the extra `photond[cluster]`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .farm import Farm, Report
    from .node import Scene

__all__ = ["Farm", "Report", "Scene"]


def __getattr__(name: str) -> Any:
    """Dask is imported only when it is needed, so that the command can say that it is missing."""
    if name not in __all__:
        raise AttributeError(name)
    from . import farm

    return getattr(farm, name)
