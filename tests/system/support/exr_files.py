"""EXRs as the OpenEXR project's own reader sees them."""

import io
import json

import numpy as np
import pytest


def read_exr(data):
    """The header, and each channel by its name. Skips the test without the reader."""
    file = pytest.importorskip("OpenEXR").File(io.BytesIO(data), separate_channels=True)
    return dict(file.header()), {name: c.pixels.copy() for name, c in file.channels().items()}


def layer(channels, name="color"):
    prefix = "" if name == "color" else f"{name}."
    return np.dstack([channels[prefix + letter] for letter in "RGB"])


def manifest_of(header, name):
    (key,) = (k for k, v in header.items() if k.startswith("cryptomatte/") and v == name)
    return json.loads(header[key.removesuffix("name") + "manifest"])


def ranks_of(channels, name):
    """The ids, as bits, and the coverages, with the rank as the first axis."""
    pairs = [(f"{name}{i:02}.{a}", f"{name}{i:02}.{b}") for i in range(3) for a, b in ("RG", "BA")]
    ids = np.array([channels[id_channel].view(np.uint32) for id_channel, _ in pairs])
    return ids, np.array([channels[coverage] for _, coverage in pairs])


def matte(header, channels, name, key):
    ids, coverages = ranks_of(channels, name)
    return (coverages * (ids == int(manifest_of(header, name)[key], 16))).sum(axis=0)
