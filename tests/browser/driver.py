"""Start the app and drive it as a learner would. The browser tests and benchmarks share this."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import expect, sync_playwright

LAPTOP = {"width": 1366, "height": 768}
PATIENCE = 120_000  # Milliseconds: a first run compiles the engine.
SERVE = (sys.executable, "-m", "workbench", "serve")

expect.set_options(timeout=30_000)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running_server(log, command=SERVE, **options):
    """Run `command --port N`, writing to the file `log`. Yields the process, with its `url`."""
    port = free_port()
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, "--port", str(port)], stdout=output, stderr=output, **options
        )
    process.url = f"http://127.0.0.1:{port}"
    try:
        _wait_for(port, process, log)
        yield process
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()


def _wait_for(port, process, log):
    deadline = time.monotonic() + PATIENCE / 1000
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.02)
    raise RuntimeError(f"The server did not start:\n{log.read_text()}")


def wait_until_idle(process):
    """Wait until a `psutil.Process` that is a server has finished warming up."""
    while process.cpu_percent(interval=1) > 5:
        pass


@contextmanager
def chromium():
    """The Chromium on PATH, or else Playwright's own."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


class App:
    """One learner's tab. `page` is Playwright's, and `faults` lists what went wrong in it."""

    def __init__(self, browser, url, viewport=LAPTOP):
        self.url, self.faults = url, []
        self.page = page = browser.new_context(viewport=viewport).new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", self._note_error)
        page.on("request", self._note_outside)
        self.status = page.locator(".status").first
        self.sentence = page.locator(".sentence").first
        self.warnings = page.locator(".warning:visible")

    def open(self, lesson, **settings):
        """Open a lesson, with settings in the link, and wait for its result."""
        response = self.page.goto(f"{self.url}/{lesson}?{urlencode(settings)}".rstrip("?"))
        assert response.ok, f"{lesson}: status {response.status}"
        self.settle()
        return self

    def settle(self):
        """Wait until the lesson shows a result, or says why there is none."""
        self.page.locator(".status").first.and_(
            self.page.locator("[data-state=done], [data-state=failed]")
        ).wait_for(state="attached")

    @contextmanager
    def recomputing(self):
        """Wait, on leaving the block, for the result of what was done in it."""
        before = self.status.get_attribute("data-request")
        yield
        expect(self.status).not_to_have_attribute("data-request", before, timeout=PATIENCE)
        self.settle()

    def slider(self, label):
        return self.page.get_by_role("slider", name=label)

    def drag(self, label, value):
        """Hold a slider at a value, without letting go."""
        slider = self.slider(label)
        low, high = (float(slider.get_attribute(limit)) for limit in ("min", "max"))
        rail = slider.locator("xpath=../..")
        rail.scroll_into_view_if_needed()
        box = rail.bounding_box()
        x, y = box["x"] + box["width"] * (value - low) / (high - low), box["y"] + box["height"] / 2
        self.page.mouse.move(box["x"] + box["width"] / 2, y)
        self.page.mouse.down()
        self.page.mouse.move(x, y)

    def slide(self, label, value):
        """Move a slider with the mouse, and wait for the result."""
        with self.recomputing():
            self.drag(label, value)
            self.page.mouse.up()

    def press(self, label):
        self.page.get_by_role("button", name=label).click()

    def choose(self, label, option):
        """Pick from a drop-down list, and wait for the result."""
        with self.recomputing():
            self.page.get_by_role("combobox", name=label).click()
            self.page.get_by_role("option", name=option, exact=True).click()

    def table(self, position=0):
        """The cells of a visible table, by the name of each row."""
        rows = self.page.locator(".table:visible").nth(position).locator("tbody tr")
        rows.first.wait_for()
        cells = rows.evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.innerText))")
        return {name: values for name, *values in cells}

    def close(self):
        self.page.context.close()

    def _note_error(self, message):
        if message.type == "error":
            self.faults.append(f"{message.text} at {message.location['url']}")

    def _note_outside(self, request):
        target = urlsplit(request.url)
        if target.scheme.startswith("http") and target.netloc != urlsplit(self.url).netloc:
            self.faults.append(f"Outside request: {request.url}")
