"""Drives headless Chromium through its DevTools pipe, with all but this machine out of reach."""

import json
import os
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count

FLAGS = (
    "--headless --disable-gpu --disable-dev-shm-usage --remote-debugging-pipe"
    " --no-first-run --no-proxy-server --disable-background-networking --disable-component-update"
    " --hide-scrollbars"
)
# Chromium reads commands from descriptor 3 and answers on 4. A hung one must not hang the tests.
LAUNCH = 'exec timeout 240 "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'


class Page:
    def __init__(self, process):
        self._process, self._numbers, self._unread = process, count(1), b""
        self._session, self.events = {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def call(self, method, **parameters):
        message = {"id": next(self._numbers), "method": method, "params": parameters}
        self._process.stdin.write(json.dumps(message | self._session).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._read()).get("id") != message["id"]:
            pass
        return answer["result"]

    def open(self, place):
        """A file, or an address as a string."""
        self.events.clear()
        self.call("Page.navigate", url=place if isinstance(place, str) else place.as_uri())
        while not self.seen("Page.loadEventFired"):
            self._read()

    def run(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.run(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.innerText)"
        )

    def seen(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def _read(self):
        while b"\0" not in self._unread:
            more = os.read(self._process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has ended"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]


@contextmanager
def open_page(chromium):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        own = [
            f"--user-data-dir={profile}",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]
        # As root, Chromium will not start with its sandbox.
        own += ["--no-sandbox"] * (os.geteuid() == 0)
        command = ["sh", "-c", LAUNCH, "sh", chromium, *FLAGS.split(), *own]
        # Chromium ends when its pipe is closed.
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            yield Page(process)
