"""Reading a review page, by Python's own parser or in a browser."""

import base64
import json
import os
import shutil
import subprocess
import threading
from contextlib import contextmanager
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple

import pytest
from helpers import rgba

BROWSER_SECONDS = 600  # only ends a browser that hangs


class Article(NamedTuple):
    """What the page shows of one changed picture."""

    name: str
    facts: dict[str, str]
    pictures: dict  # `rgba` pixels, by their alternative text


class Page(HTMLParser):
    """A review's totals, its articles, and the cells of its tables' rows."""

    def __init__(self, path):
        super().__init__()
        self.totals = {}
        self.articles = []
        self.rows = []
        self._text = ""
        self._term = ""
        self.feed(Path(path).read_text(encoding="utf-8"))
        self.rows = [row for row in self.rows if row]

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        if tag in ("h3", "dt", "dd", "td"):
            self._text = ""
        elif tag == "tr":
            self.rows.append([])
        elif tag == "img":
            data = base64.b64decode(attributes["src"].removeprefix("data:image/webp;base64,"))
            self.articles[-1].pictures[attributes["alt"]] = rgba(data)

    def handle_data(self, data):
        self._text += data

    def handle_endtag(self, tag):
        if tag == "h3":
            self.articles.append(Article(self._text, {}, {}))
        elif tag == "dt":
            self._term = self._text
        elif tag == "dd":
            facts = self.articles[-1].facts if self.articles else self.totals
            facts[self._term] = self._text
        elif tag == "td":
            self.rows[-1].append(self._text)


class Browser:
    """One tab of Chromium, driven by its DevTools protocol over a pair of pipes."""

    def __init__(self, process):
        self._process = process
        self._unread = b""
        self._n_sent = 0
        self._session = {}
        self.events = []
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", targetId=tab["targetId"], flatten=True)
        for domain in ("Page", "Network", "Log"):
            self.call(f"{domain}.enable")

    def call(self, method, **parameters):
        """Return the result of a command. Events that come before it are added to `events`."""
        self._n_sent += 1
        command = {"id": self._n_sent, "method": method, "params": parameters, **self._session}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        while True:
            message = self._receive()
            if message.get("id") == self._n_sent:
                return message["result"]

    def open(self, path):
        """Load a file afresh, and wait until it is complete."""
        self.events.clear()
        self.call("Page.navigate", url=Path(path).absolute().as_uri())
        while not self.events_of("Page.loadEventFired"):
            self._receive()

    def events_of(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"]["value"]

    def click(self, selector):
        """Press and release the mouse over the middle of an element."""
        box = self.evaluate(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")
        middle = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **middle)

    def _receive(self):
        while b"\0" not in self._unread:
            more = self._process.stdout.read(1 << 16)
            assert more, "the browser has ended"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message


@contextmanager
def chromium(profile_folder):
    """Yield a `Browser` that can resolve no host, or skip the test if Chromium is not installed."""
    program = shutil.which("chromium")
    if program is None:
        pytest.skip("needs Chromium")
    flags = ["--headless", "--remote-debugging-pipe", "--window-size=1200,1200", f"--user-data-dir={profile_folder}"]
    flags += ["--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
    if os.geteuid() == 0:  # Chromium has no sandbox for root
        flags.append("--no-sandbox")
    # The protocol is spoken on descriptors 3 and 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", program, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        watchdog = threading.Timer(BROWSER_SECONDS, process.kill)
        watchdog.start()
        try:
            yield Browser(process)
        finally:
            watchdog.cancel()
            process.terminate()
