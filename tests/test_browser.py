"""What users see, in headless Chromium."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from hamnet.compare.command import compare
from hamnet.study import ROOT
from hamnet.study.report import build_report

pytestmark = pytest.mark.slow

A4_WITHIN_MARGINS = 680  # pixels
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def page():
    names = [os.environ.get("HAMNET_BROWSER", "chromium"), "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("the browser tests need Chromium: install it, or name it in HAMNET_BROWSER")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser.new_page(viewport={"width": 1280, "height": 720})
        browser.close()


@pytest.fixture
def lab(tmp_path):
    """The address of a JupyterLab that serves a copy of the notebooks."""
    shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks")
    token = secrets.token_hex()
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
        *(f"--IdentityProvider.token={token}", "--LabApp.expose_app_in_browser=True"),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR")
    environment = os.environ | dict.fromkeys(homes, str(tmp_path / "home"))
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=tmp_path / "notebooks", env=environment) as server:
        try:
            port = wait_for_server_port(tmp_path / "home")
            yield f"http://127.0.0.1:{port}/lab/tree/{{}}?token={token}"
        finally:
            server.terminate()


def wait_for_server_port(runtime_directory):
    """Return the port that the server chose. One picked in advance could be taken meanwhile."""
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        for path in runtime_directory.glob("jpserver-*.json"):
            # The file may be half written, and appears before the server listens.
            with suppress(json.JSONDecodeError, ConnectionRefusedError):
                port = json.loads(path.read_text("utf-8"))["port"]
                socket.create_connection(("127.0.0.1", port)).close()
                return port
        time.sleep(0.2)
    raise TimeoutError(f"JupyterLab did not start in 120 s; see {runtime_directory}")


def open_notebook(page, url):
    page.set_default_timeout(120_000)
    page.goto(url)
    page.get_by_text("| Idle").wait_for()


def execute_command(page, command):
    page.evaluate("async command => { await jupyterapp.commands.execute(command) }", command)


def find_cell(page, source_fragment):
    """Scroll to the first cell whose source contains `source_fragment`, and return its locator."""
    index = page.evaluate(
        """async fragment => {
            const notebook = jupyterapp.shell.currentWidget.content;
            const hasFragment = cell => cell.model.sharedModel.source.includes(fragment);
            const index = notebook.widgets.findIndex(hasFragment);
            await notebook.scrollToItem(index, 'center');
            return index;
        }""",
        source_fragment,
    )
    return page.locator(f'.jp-Cell[data-windowed-list-index="{index}"]')


def get_figure_digest(cell):
    """Return the SHA-256 digest of the PNG that the cell displays."""
    return cell.locator("img").evaluate(
        """async image => {
            const response = await fetch(image.src);
            const digest = await crypto.subtle.digest('SHA-256', await response.arrayBuffer());
            return new Uint8Array(digest).join();
        }"""
    )


def change_figure(cell, action, *arguments):
    """Call `action(*arguments)`, wait until the cell's figure changes, and return its digest."""
    previous_digest = get_figure_digest(cell)
    previous_url = cell.locator("img").get_attribute("src")
    action(*arguments)
    expect(cell.locator("img")).not_to_have_attribute("src", previous_url, timeout=60_000)
    digest = get_figure_digest(cell)
    assert digest != previous_digest
    return digest


def upload_file(cell, path):
    with cell.page.expect_file_chooser() as chooser:
        cell.locator(".widget-upload").click()
    chooser.value.set_files(path)


def enter_path(cell, path):
    cell.get_by_placeholder("type a path").fill(str(path))
    cell.get_by_placeholder("type a path").press("Enter")


def write_noise_image(path, shape, seed):
    pixels = np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)
    Image.fromarray(pixels).save(path, quality=95)
    return path


def test_slider_changes_figure_and_keeps_keyboard_focus(page, lab):
    open_notebook(page, lab.format("02_kmeans.ipynb"))
    execute_command(page, "notebook:run-all-cells")
    cell = find_cell(page, "explore_passes")
    cell.locator(".noUi-handle").first.focus()
    for expected_value in ("4", "5"):
        change_figure(cell, page.keyboard.press, "ArrowRight")
        expect(cell.locator(".widget-readout").first).to_have_text(expected_value)
    assert cell.locator(".jp-OutputArea").bounding_box()["height"] < 560


def test_live_figures_persist_after_save_restart_and_reopen(page, lab, tmp_path):
    url = lab.format("03_hamming_maxnet.ipynb")
    image_path = write_noise_image(tmp_path / "photo.jpg", (60, 80, 3), seed=0)
    actions = {
        "explore_race(": lambda cell: cell.locator(".noUi-handle").first.press("ArrowRight"),
        "DrawingPad(": lambda cell: cell.locator(".pad-pixel").nth(12).click(),
        "try_on_picture(": lambda cell: upload_file(cell, image_path),
    }
    open_notebook(page, url)
    execute_command(page, "notebook:run-all-cells")
    expected_digests = {}
    for source_fragment, action in actions.items():
        cell = find_cell(page, source_fragment)
        cell.locator(".jupyter-widgets").first.wait_for()
        expected_digests[source_fragment] = change_figure(cell, action, cell)
    execute_command(page, "docmanager:save")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")

    open_notebook(page, url)
    for source_fragment, expected_digest in expected_digests.items():
        cell = find_cell(page, source_fragment)
        assert get_figure_digest(cell) == expected_digest, source_fragment
        expect(cell.locator(".jp-OutputArea-child")).to_have_count(1)
    saved_text = (tmp_path / "notebooks" / "03_hamming_maxnet.ipynb").read_text("utf-8")
    assert saved_text.count("widget-view") == 0


@pytest.fixture
def picture_cell(page, lab):
    """Notebook 01's cell that takes a student's picture, after Run All."""
    open_notebook(page, lab.format("01_preprocessing.ipynb"))
    execute_command(page, "notebook:run-all-cells")
    cell = find_cell(page, "try_on_picture(")
    cell.locator(".widget-upload").wait_for()
    return cell


def test_upload_accepts_file_above_default_websocket_limit(picture_cell, tmp_path):
    image_path = write_noise_image(tmp_path / "large.jpg", (3000, 4000, 3), seed=0)
    assert image_path.stat().st_size > 13_600_000
    change_figure(picture_cell, upload_file, picture_cell, image_path)
    expect(picture_cell.get_by_text("Showing large.jpg")).to_be_visible()


def test_upload_accepts_same_file_again(picture_cell, tmp_path):
    uploaded_path = write_noise_image(tmp_path / "uploaded.jpg", (60, 80, 3), seed=0)
    typed_path = write_noise_image(tmp_path / "typed.jpg", (60, 80, 3), seed=1)
    figure_digests = set()
    for _ in range(2):
        figure_digests.add(change_figure(picture_cell, upload_file, picture_cell, uploaded_path))
        figure_digests.add(change_figure(picture_cell, enter_path, picture_cell, typed_path))
    assert len(figure_digests) == 2


def test_enter_key_reads_same_path_again(page, picture_cell, tmp_path):
    image_path = tmp_path / "photo.jpg"
    enter_path(picture_cell, image_path)
    picture_cell.get_by_text("there is nothing at").wait_for()
    for seed in range(2):
        write_noise_image(image_path, (60, 80, 3), seed)
        change_figure(picture_cell, page.keyboard.press, "Enter")


def test_opening_a_notebook_does_not_change_it(page, lab):
    page.goto(lab.format("00_start_here.ipynb"))
    page.get_by_text("| Idle").wait_for(timeout=120_000)
    page.wait_for_timeout(1500)
    model = "jupyterapp.shell.currentWidget.context.model"
    assert not page.evaluate(f"{model}.dirty"), page.evaluate(f"{model}.metadata")


def test_reports_fit_a_phone_and_print_whole(page, tmp_path, write_folder):
    build_report(tmp_path)
    folder = write_folder(tmp_path / "in", ["a" * 60, "b"], each=2)
    compare(folder, tmp_path, 2, 0)
    overflowing = """[...document.querySelectorAll('table, pre, math, img')]
        .filter(e => e.getBoundingClientRect().right > innerWidth + 1 || e.tagName == 'PRE' &&
                     e.scrollWidth > e.clientWidth + 1).map(e => e.textContent.slice(0, 200))"""
    for path in tmp_path.glob("*.html"):
        page.goto(path.as_uri())
        page.emulate_media(media="screen")
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path.name
        page.emulate_media(media="print")
        page.set_viewport_size({"width": A4_WITHIN_MARGINS, "height": 1000})
        assert page.evaluate(overflowing) == [], path.name


def test_the_report_opens_from_disk_with_no_outside_request(page, tmp_path):
    build_report(tmp_path)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.route("http*://**", lambda route: route.abort())
    page.goto((tmp_path / "index.html").as_uri())
    for name in page.locator("nav a").all_inner_texts():
        page.locator("nav").get_by_text(name).click()
        page.wait_for_url(f"**/{name.replace(' ', '_')}.html")
        assert page.evaluate("[...document.images].every(i => i.naturalWidth && i.alt)")
        assert "$" not in "".join(page.locator("main p").all_inner_texts())
        if name == "09 conclusions":
            assert page.locator("main pre").count() == 0 < page.locator("main img").count()
        if name == "05 mlp":
            assert page.locator("math mfrac").first.bounding_box()["height"] > 20
    assert len(requests) >= 10
    assert all(url.startswith(("file:", "data:")) for url in requests)
