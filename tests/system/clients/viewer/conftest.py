"""The system's headless Chromium, with pages on a real daemon."""

import shutil

import pytest
from pages import BALL, DESKTOP, PATIENCE, QUICK, Node, expect


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="there is no Playwright")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("there is no Chromium")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        yield launched
        launched.close()


@pytest.fixture
def node(start_daemon, tmp_path):
    return Node(start_daemon, tmp_path)


@pytest.fixture
def visit(browser):
    """Opens pages. An exception in one, or a breach of its security policy, fails the test."""
    contexts, faults = [], []

    def visit(node, device=DESKTOP, script=""):
        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.add_init_script(QUICK + script)
        page.goto(node.url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def show(node, visit):
    def show(document=BALL, **options):
        node.call("scene.load", document=document)
        page = visit(node, **options)
        expect(page.locator("#remaining")).to_contain_text("Done")
        return page

    return show
