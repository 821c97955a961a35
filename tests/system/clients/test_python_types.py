"""The types that are generated from the protocol's description."""

import re
import subprocess
import sys

import pytest
from harness import ROOT

HEAD = """
from pathlib import Path
from typing import Any
import numpy as np
import photond
from photond.params import Camera, Document, RenderParams, Variant

async def use(api: photond.Client, aio: photond.AsyncClient, parsed: dict[str, Any]) -> None:
    frame = api.render()
"""
GOOD = """
api.render(width=64, spp=np.int64(4), aov=["color", "depth"], exposure=np.float32(1), clamp=None)
api.render(camera={"position": np.zeros(3), "target": (0, 1, 0.5), "matrix": frame.pose})
api.render(camera=frame.camera, patch=parsed, **parsed)
api.render(patch={"objects": {"old": None, "new": {"mesh": {"positions": np.zeros((3, 3))}}}})
api.render(outputs=[{"format": "png"}, {"aov": "depth"}], upload=True, assets=[Path("a")])
api.render(aov=["color", photond.light("key")])
api.load({"environment": {"file": np.ones((2, 4, 3))}}, strict=True)
api.load(Path("a.glb"), environment={"file": Path("a.hdr")})
variants = [{"seed": seed} for seed in range(3)]; api.sweep(variants, chunk=2, spp=4)
settings: RenderParams = {"spp": 4}; api.render(**settings)
document: Document = {"materials": {"gold": {"metallic": 1}}}; api.edit(document)
(await aio.render(width=64, camera={"fov": 30})).array.mean()
[each.index async for each in aio.sweep(variants, spp=4)]
[each.spp async for each in aio.subscribe(max_fps=10)]
async with photond.connect_async() as other: await other.load("a.glb", scene="a")
"""
BAD = """
api.render(widht=64)
api.render(width="64")
api.render(width=6.4)
api.render(format="gif")
api.render(aov=["colour"])
api.render(camera={"positon": [0, 0, 1]})
api.render(camera={"fov": "wide"})
api.render(patch={"materials": {"gold": {"metalic": 1}}})
api.load("a.glb", strikt=True)
api.edit({}, scene=1)
api.sweep([], sp=4)
api.set_view(tonemap="filmic")
variant: Variant = {"camera": {"fvo": 30}}
wrong: Document = {"objects": {"ball": {"sphere": {"radius": "1"}}}}
await aio.render(widht=64)
await aio.render(camera={"fov": "wide"})
aio.subscribe(max_fps="10")
aio.sweep([], sp=4)
"""


def test_the_committed_types_are_those_of_the_protocol():
    generated = subprocess.check_output([sys.executable, ROOT / "tools/python_types.py"])
    assert (ROOT / "clients/python/photond/params.py").read_bytes() == generated, "run ./dev docs"


@pytest.mark.slow
def test_mypy_takes_good_calls_and_refuses_each_bad_one(tmp_path):
    good, bad = GOOD.strip().splitlines(), BAD.strip().splitlines()
    source = HEAD + "".join(f"    {line}\n" for line in good + bad)
    (tmp_path / "use.py").write_text(source)
    mypy = [sys.executable, "-m", "mypy", tmp_path / "use.py"]
    report = subprocess.run(mypy, cwd=ROOT, capture_output=True, text=True).stdout
    numbers = sorted(set(map(int, re.findall(r"use\.py:(\d+): error", report))))
    assert [source.splitlines()[number - 1].strip() for number in numbers] == bad, report
