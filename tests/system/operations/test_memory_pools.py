"""Some virtual GPUs have no memory pools. PHOTOND_NO_MEMORY_POOL makes any card seem so."""

import numpy as np
from harness import ROOT, Daemon


def test_a_card_without_memory_pools_gives_the_same_picture(gpu):
    pictures = []
    for env in ({}, {"PHOTOND_NO_MEMORY_POOL": "1"}):
        flags = ["--device", "cuda", "--assets", ROOT / "scenes"]
        with Daemon(*flags, env=env) as daemon, daemon.connect() as client:
            client.call("scene.load", path="demo.json")
            pictures.append(client.picture(width=320, height=180, spp=16))
            client.call("scene.unload")
            assert client.call("status")["memory"]["device_total_bytes"] > 0
    assert "no memory pool" in daemon.log
    assert pictures[0].max() > 0
    assert np.array_equal(*pictures)
