"""A checkpoint of release 0.1.0, which read fewer of a scene's files than later builds do."""

import shutil

from films import film, header_of, upload
from harness import ROOT

STORED = ROOT / "tests" / "stored" / "0.1.0" / "left_out"


def test_a_film_resumes_though_textures_are_now_read_that_it_left_out(start_daemon, tmp_path):
    assets = shutil.copytree(STORED / "assets", tmp_path / "assets")
    with start_daemon("--assets", assets, "--state", tmp_path / "state").connect() as client:
        stored = upload(client, (STORED / "scene.film").read_bytes())
        assert client.call("checkpoint.load", upload=stored)["spp"] == 4
        client.call("view.set", spp=8)
        assert not header_of(film(client, "frame.get", wait=True))["exact"]
        (assets / "a.png").write_bytes((assets / "b.png").read_bytes())
        assert "meshes/m.obj" in client.error("checkpoint.load", upload=stored).message
        # A film of this build has all its textures, so one that was missing is a conflict.
        shutil.move(assets / "c.tga", tmp_path)
        client.call("scene.load", document=client.call("scene.get")["document"])
        untextured = upload(client, film(client, width=2, height=2, spp=1))
        shutil.move(tmp_path / "c.tga", assets)
        assert "c.tga was missing" in client.error("checkpoint.load", upload=untextured).message
