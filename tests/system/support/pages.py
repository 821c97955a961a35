"""What the viewer's tests share: a daemon on HTTP, small scenes, and gestures in a page."""

import math
import time

from models import png

PATIENCE = 30
DESKTOP = {"viewport": {"width": 1100, "height": 560}}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
QUICK = """
sessionStorage["photond.settings"] ??= '{"spp": 4}';
sessionStorage["photond.display"] ??= '{"scale": 0.25}';
"""
# What a browser withholds from plain HTTP off localhost.
INSECURE = "delete Crypto.prototype.subtle; delete Navigator.prototype.clipboard;"
BALL = {
    "materials": {"clay": {"base_color": [0.8, 0.05, 0.05], "specular": 0}},
    "objects": {"ball": {"sphere": {"radius": 1}, "material": "clay"}},
    "environment": {"color": [1, 1, 1]},
    "camera": {"position": [0, 0, 5], "target": [0, 0, 0], "fov": 40},
}
PAINTED = {
    "leaf.obj": b"mtllib leaf.mtl\nv -1 -1 0\nv 1 -1 0\nv 0 1 0\nvt 0 0\nusemtl m\nf 1/1 2/1 3/1\n",
    "leaf.mtl": b"newmtl m\nKd 1 1 1\nKs 0 0 0\nmap_Kd maps/green.png\n",
    "maps/green.png": png((0, 255, 0)),
}
RED, GREEN, BLUE = range(3)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return result


class Node:
    """A daemon on HTTP that can come back on the same port."""

    def __init__(self, start_daemon, folder, *flags):
        self._start = lambda port: start_daemon(
            *("--listen", f"unix:{folder}/s", "--listen", f"http:127.0.0.1:{port}"),
            *("--assets", folder, *flags),
        )
        self.port = 0
        self.start()
        self.url = f"http://127.0.0.1:{self.port}/"

    def start(self):
        self.daemon = self._start(self.port)
        self.port = int(self.daemon.addresses[1].rpartition(":")[2])

    def call(self, method, /, **params):
        with self.daemon.connect() as client:
            return client.call(method, **params)

    def view(self):
        """The page's own."""
        (view,) = until(lambda: self.call("status")["views"])
        return self.call("view.get", view=view["view"])

    def camera(self):
        return self.view()["camera"]

    def document(self, scene="default"):
        return self.call("scene.get", scene=scene)["document"]


def middle(page):
    return page.locator("#picture").evaluate(
        "c => [...c.getContext('2d').getImageData(c.width / 2, c.height / 2, 1, 1).data]"
    )[:3]


def shows(page, channel):
    """Waits until the middle of the picture is plainly of that colour."""
    until(lambda: (rgb := middle(page))[channel] > sorted(rgb)[1] + 60)


def centre(page):
    box = page.locator("#picture").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, right, down, button="left"):
    x, y = centre(page)
    page.mouse.move(x, y)
    page.mouse.down(button=button)
    page.mouse.move(x + right, y + down, steps=4)
    page.mouse.up(button=button)


def distance(camera):
    return math.dist(camera["position"], camera["target"])


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def type_number(page, label, value):
    field = page.get_by_role("textbox", name=f"{label} value", exact=True)
    field.fill(str(value))
    field.press("Enter")


def drop(page, files):
    page.evaluate(
        """files => {
            const dataTransfer = new DataTransfer();
            for (const [name, bytes] of Object.entries(files))
                dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
            document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
        }""",
        {name: list(data) for name, data in files.items()},
    )


def sky(red, green, blue):
    return b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 2\n" + bytes([red, green, blue, 128] * 2)


def expect(locator):
    """Playwright's. It is imported late, so that without it the tests are skipped."""
    from playwright.sync_api import expect as playwright_expect

    playwright_expect.set_options(timeout=PATIENCE * 1000)
    return playwright_expect(locator)
