"""Headless Chromium on local files, driven through its DevTools pipe."""

import itertools
import json
import os
import select
import subprocess

from harness import PATIENCE, wait_until


class Browser:
    def __init__(self, program, directory):
        # Chromium reads descriptor 3 and writes 4, which only a shell can arrange for us.
        self._process = subprocess.Popen(
            [
                *("sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program),
                *("--headless", "--remote-debugging-pipe", "--no-sandbox", "--disable-gpu"),
                *("--disable-background-networking", "--disable-component-update"),
                *("--disable-sync", "--disable-quic", "--no-first-run"),
                *("--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"),
                *("--disable-dev-shm-usage", "--window-size=1500,950"),
                f"--user-data-dir={directory}",
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env={**os.environ, "HOME": str(directory)},
        )
        self._unread = b""
        self._ids = itertools.count(1)
        self._session = {}
        self.exceptions = []
        target = self.ask("Target.createTarget", url="about:blank")
        self._session = self.ask("Target.attachToTarget", flatten=True, **target)
        self.ask("Runtime.enable")

    def close(self):
        """It ends when its pipe closes."""
        self._process.communicate(timeout=PATIENCE)

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], PATIENCE)[0], "Chromium hangs"
            block = self._process.stdout.read(1 << 16)
            assert block, "Chromium has ended"
            self._unread += block
        message, self._unread = self._unread.split(b"\0", 1)
        return json.loads(message)

    def ask(self, method, **parameters):
        request = {"id": next(self._ids), "method": method, "params": parameters, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != request["id"]:
            if message.get("method") == "Runtime.exceptionThrown":
                self.exceptions.append(message["params"])
        assert "error" not in message, message
        return message["result"]

    def evaluate(self, expression):
        answer = self.ask("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        assert not self.exceptions
        return answer["result"].get("value")

    def open(self, path, fragment=""):
        self.exceptions.clear()
        for url in ("about:blank", path.as_uri() + fragment):
            self.ask("Page.navigate", url=url)
            loaded = f"document.readyState == 'complete' && location.href == {json.dumps(url)}"
            wait_until(lambda loaded=loaded: self.evaluate(loaded), url)

    def each(self, selector, expression="it.textContent"):
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.map((it) => {expression})")

    def rows(self, selector):
        return self.each(f"{selector} tbody tr", "[...it.cells].map((cell) => cell.textContent)")

    def enter(self, selector, text):
        change = f"(it.value = {json.dumps(text)}, it.dispatchEvent(new Event('input')))"
        assert self.each(selector, change) == [True]

    def click(self, selector):
        """With the mouse, so the element must be in sight and uncovered."""
        box = self.each(selector, "it.getBoundingClientRect().toJSON()")[0]
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.ask("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)
