"""A real server in its own process, and a real browser.

with serving(workspace, "--public-url", "https://example.org") as server: requests.get(server.url)
with chromium(program("chromium")) as browser: page = new_page(browser); visit(page, server.url)
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests

PATIENCE = 120
"""Seconds. Nothing takes this long, but a busy machine must not fail a test."""


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen
    log: Path


@contextmanager
def serving(workspace, *options, port=0, environment=None):
    """Runs `affectbench serve` on loopback, and yields once it answers."""
    command = [
        sys.executable,
        "-m",
        "affectbench",
        "--workspace",
        workspace,
        "serve",
        "--port",
        port,
        *options,
    ]
    variables = {key: value for key, value in os.environ.items() if key != "AFFECTBENCH_DATABASE_URL"}
    with tempfile.NamedTemporaryFile() as output:
        log = Path(output.name)
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, env=variables | (environment or {})
        )
        try:
            deadline = time.monotonic() + PATIENCE
            while not (found := re.search(r"at (http://\S+:\d+)", log.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            requests.get(f"{found[1]}/_stcore/health", timeout=PATIENCE).raise_for_status()
            yield Server(found[1], process, log)
        finally:
            process.kill()
            process.wait()


@contextmanager
def chromium(executable):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000)
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-gpu",
        "--no-proxy-server",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=quiet, timeout=PATIENCE * 1000)
        yield browser
        browser.close()


def new_page(browser, **options):
    page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}, **options})
    page.set_default_timeout(PATIENCE * 1000)
    return page


def visit(page, url):
    """Opens a page of the app or of a report, and waits for its last line."""
    page.goto(url)
    page.locator("footer.ab").wait_for()
