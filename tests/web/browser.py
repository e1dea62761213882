"""The console in real Chromium. One browser serves every test."""

import atexit
import functools
import os
import re
import shutil
import subprocess
import sys
import unittest

from playwright.sync_api import expect, sync_playwright

from tests.servers.service import CHECKOUT, PROGRAM
from tests.web.base import TOKEN, ApiTestCase

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 120_000
WINDOW = {"width": 1360, "height": 800}

_OVERFLOWING = """() => [document.documentElement, ...document.querySelectorAll("main *, header *")]
    .filter((one) => one instanceof HTMLElement && !one.matches("input, select") && one.clientWidth > 0)
    .filter((one) => one === document.documentElement || getComputedStyle(one).overflowX !== "visible")
    .filter((one) => one.scrollWidth > one.clientWidth + 1)
    .map((one) => one.className || one.tagName)"""


@functools.cache
def shared_browser():
    playwright = sync_playwright().start()
    atexit.register(playwright.stop)
    browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
    atexit.register(browser.close)
    expect.set_options(timeout=PATIENCE_MS)
    return browser


def new_page(**settings):
    context = shared_browser().new_context(viewport=WINDOW, permissions=["clipboard-read"], **settings)
    context.set_default_timeout(PATIENCE_MS)
    return context.new_page()


shared_page = functools.cache(new_page)  # A new page is a new process, which takes longer than many a test.


def _clear(page):
    page.unroute_all(behavior="ignoreErrors")
    page.evaluate("location.protocol === 'http:' && sessionStorage.clear()")
    page.goto("about:blank")
    page.mouse.move(0, 0)
    page.set_viewport_size(WINDOW)
    for other in page.context.pages[1:]:
        other.close()


class Browsing:
    """For a test case. A script error, or a request to anywhere but the console's own address, fails the test."""

    def browse(self, url, **settings):
        """With `settings`, the test gets a browser context of its own."""
        if not CHROMIUM:
            raise unittest.SkipTest("needs the chromium package")
        self.url, faults = url, []
        self.page = new_page(**settings) if settings else shared_page()
        self.context = self.page.context
        self.main, self.dialog = self.page.get_by_role("main"), self.page.get_by_role("dialog")
        self.addCleanup(lambda: self.assertEqual([], faults))
        for event, listener in {
            "weberror": lambda event: faults.append(event.error),
            # The browser also logs each answer that is not a 200, such as a refusal.
            "console": lambda line: "Failed to load resource" in line.text or faults.append(line.text),
            "request": lambda request: request.url.startswith(f"{url}/") or faults.append(request.url),
        }.items():
            self.context.on(event, listener)
            self.addCleanup(self.context.remove_listener, event, listener)
        self.addCleanup(self.context.close if settings else functools.partial(_clear, self.page))

    def sign_in(self, address="", token=TOKEN):
        self.page.goto(f"{self.url}/#/{address}")
        self.submit("API token", token)
        self.settle()

    def open(self, address):
        """Without loading the console again."""
        change = """(hash) => new Promise((resolve) => {
            addEventListener("hashchange", () => resolve(), {once: true});
            location.hash = hash;
        })"""
        self.page.evaluate(change, f"#/{address}")
        self.settle()

    def settle(self):
        expect(self.page.locator("main[aria-busy=false] h1")).to_be_visible()

    def follow(self, name, title):
        self.page.get_by_role("link", name=name, exact=True).first.click()
        self.expect_title(title)

    def expect_title(self, title):
        expect(self.page.get_by_role("heading", level=1)).to_have_text(title)

    def field(self, label):
        """A label that wraps a list would otherwise be named by its options too."""
        name = re.compile(f"^{re.escape(label)}$")
        return self.page.locator("label", has=self.page.locator("span", has_text=name)).locator("[name]")

    def submit(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def act(self, name, says, verb=None, reason=""):
        """Press a button, read what it will do, and agree."""
        self.main.get_by_role("button", name=name, exact=True).click()
        expect(self.dialog).to_contain_text(says)
        self.field("Reason, for the history").fill(reason)
        self.dialog.get_by_role("button", name=verb or name, exact=True).click()
        expect(self.dialog).to_have_count(0)

    def column(self, table, title):
        return self.main.locator(f"table[aria-label='{table}'] td[data-title='{title}']")

    def clipboard(self):
        expect(self.page.locator("#toast")).to_contain_text("Copied")
        return self.page.evaluate("navigator.clipboard.readText()")

    def assert_nothing_is_cut(self, message=""):
        self.assertEqual([], self.page.evaluate(_OVERFLOWING), message)

    def shell(self, script):
        """Run commands from the page in a real shell, against the same service, and return what they print."""
        program = f'scheduler() {{ "$PYTHON" -c "$PROGRAM" --url {self.url} "$@"; }}'
        environment = os.environ | {"PYTHON": sys.executable, "PROGRAM": PROGRAM, "OS_API__TOKEN": TOKEN}
        command = ["sh", "-ec", f"{program}\n{script}"]
        done = subprocess.run(command, env=environment, cwd=CHECKOUT, capture_output=True, text=True, check=False)
        self.assertEqual(0, done.returncode, f"{script}\n{done.stderr}")
        return done.stdout


class ConsoleTestCase(Browsing, ApiTestCase):
    """Against the real HTTP server in this process. Its hosts are static, and its clock stands still."""

    def setUp(self):
        super().setUp()
        self.browse(self.client.url)

    def add_hosts(self, *hosts):
        self.call("import_hosts", hosts=list(hosts), static=True)

    def add_guests(self, *guests):
        self.call("import_placements", placements=list(guests))
