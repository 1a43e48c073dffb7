"""Debian's Firefox, which Playwright cannot drive, through WebDriver BiDi on the loopback."""

import json
import re
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

TIMEOUT = 90  # seconds


class FirefoxPage:
    """One tab, with the two methods of Playwright's page that the shared tests use."""

    def __init__(self, socket):
        self.socket, self.n_sent, self.errors = socket, 0, []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.context = self.call("browsingContext.create", type="tab")["context"]
        size = {"width": 1280, "height": 2000}
        self.call("browsingContext.setViewport", context=self.context, viewport=size)

    def call(self, method, **params):
        self.n_sent += 1
        self.socket.send(json.dumps({"id": self.n_sent, "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(TIMEOUT))).get("id") != self.n_sent:
            if message["params"].get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def goto(self, address):
        self.call("browsingContext.navigate", context=self.context, url=address, wait="complete")

    def evaluate(self, function, argument=None):
        called = (
            f"(async () => JSON.stringify(await ({function})({json.dumps(argument)}) ?? null))()"
        )
        target = {"context": self.context}
        found = self.call("script.evaluate", expression=called, target=target, awaitPromise=True)
        assert found["type"] == "success", found["exceptionDetails"]["text"]
        return json.loads(found["result"]["value"])


@contextmanager
def open_firefox(program, profile):
    command = [program, "--headless", "--no-remote", "--profile", profile]
    with subprocess.Popen(
        [*command, "--remote-debugging-port", "0"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            lines = (re.search(r"BiDi listening on (ws://\S+)", line) for line in process.stderr)
            with connect(
                f"{next(filter(None, lines))[1]}/session", proxy=None, max_size=None
            ) as socket:
                yield FirefoxPage(socket)
        finally:
            process.terminate()
