"""What the maker of tests/stored and its tests both ask of a daemon."""

import json

import numpy as np

PICTURE = {"width": 24, "height": 16, "spp": 256, "max_bounces": 4}


def document_text(client):
    """The scene's document, letter for letter as `scene.get` sends it."""
    client.send("scene.get")
    text = client.file.readline().decode().partition('"document":')[2]
    return text[: json.JSONDecoder().raw_decode(text)[1]]


def passes(client, settings):
    """Colour, depth and the two ids, as the six channels of one array."""
    request = {**PICTURE, **settings}
    layers = [client.picture(**request)]
    for aov in ("depth", "object_id", "material_id"):
        layers.append(client.picture(**{**request, "spp": 1}, aov=aov))
    return np.dstack(layers).astype(np.float32)
