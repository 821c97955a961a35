"""The names of passes."""

from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from .params import LightPass


def light(group: str) -> "LightPass":
    """The pass "light:" + group, in a form that a type checker can tell from a misspelt pass."""
    return cast("LightPass", f"light:{group}")


def is_radiance(aov: str) -> bool:
    """Whether the pass is the colour, or a share of it."""
    is_share = aov.startswith("light:") or aov.endswith(("_direct", "_indirect"))
    return is_share or aov in ("color", "denoised", "emission", "background")


def holds_ids(aov: str) -> bool:
    return aov.endswith("_id") and not is_radiance(aov)
