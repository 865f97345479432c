"""A class on one server: every session moves a slider at the same moment, on loopback.

    python benchmarks/load.py [--sessions N]

The sessions speak Bokeh's websocket protocol, as a browser does, but draw nothing: thirty real
browsers would take the processor from the server that is being measured.
"""

import argparse
import asyncio
import html
import json
import re
import sys
import tempfile
import time
import uuid
from pathlib import Path

import psutil
from tornado.httpclient import AsyncHTTPClient
from tornado.websocket import websocket_connect

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from browser.driver import running_server, wait_until_idle

from workbench.lessons.framework import number

TIME_LIMIT = 400  # Seconds, for the whole benchmark.
EXPIRY = 20  # Seconds, within which the server drops a closed session.


class Session:
    """One learner. `received` holds the text of the server's messages."""

    async def open(self, url):
        page = await AsyncHTTPClient().fetch(url, request_timeout=TIME_LIMIT)
        token = re.search(r'"token":\s*"([^"]+)"', page.body.decode())[1]
        address = url.partition("?")[0].replace("http", "ws") + "/ws"
        self._socket = await websocket_connect(address, subprotocols=["bokeh", token])
        self.received, self._news = [], asyncio.Event()
        self._listener = asyncio.create_task(self._listen())
        await self.wait_for("ACK")
        self._send("PULL-DOC-REQ", {})
        self._models = []
        json.loads(await self.wait_for('{"doc":', raw=True), object_hook=self._note_model)
        self._event("document_ready")
        await self.wait_for('data-state="done"')
        return self

    def slide(self, label, value):
        model = {"id": self._widget(label)["attributes"]["data"]["id"]}
        for name in ("value", "value_throttled"):
            self._patch({"kind": "ModelChanged", "model": model, "attr": name, "new": value})

    def press(self, label):
        button = {"id": self._widget(label)["id"]}
        self._event("dom_event", model=button, node="click", data={"type": "map"})

    async def wait_for(self, text, raw=False):
        """The first message since `received` was last cleared that contains the text."""
        while True:
            for original, readable in self.received:
                if text in readable:
                    return original if raw else readable
            self._news.clear()
            await self._news.wait()

    def close(self):
        self._socket.close()

    async def _listen(self):
        while (message := await self._socket.read_message()) is not None:
            if isinstance(message, str):
                readable = re.sub(r"\\u(\w{4})", lambda code: chr(int(code[1], 16)), message)
                self.received.append((message, html.unescape(readable)))
                self._news.set()

    def _note_model(self, value):
        if "class_name" in value.get("attributes", ()):
            self._models.append(value)
        return value

    def _widget(self, label):
        return next(
            model
            for model in self._models
            if model["attributes"]["data"]["attributes"].get("label", "").startswith(label)
        )

    def _event(self, name, **values):
        entries = {"type": "map", "entries": list(values.items())}
        event = {"type": "event", "name": name, "values": entries}
        self._patch({"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": event})

    def _patch(self, event):
        self._send("PATCH-DOC", {"events": [event]})

    def _send(self, kind, content):
        for part in ({"msgid": uuid.uuid4().hex, "msgtype": kind}, {}, content):
            self._socket.write_message(json.dumps(part))


async def move(session, value):
    """Seconds until the result, which must be for this session's value and no other."""
    session.received.clear()
    start = time.perf_counter()
    session.slide("Effect of variability", value)
    await session.wait_for('data-state="done"')
    seconds = time.perf_counter() - start
    text = " ".join(readable for _, readable in session.received)
    assert set(re.findall(r"The true γ₃ is (\S+)\. ", text)) == {number(value)}
    return seconds


async def click_until(session, finished):
    """The slowest answer to a button that computes nothing, pressed again and again."""
    slowest = 0.0
    while not finished.done():
        session.received.clear()
        start = time.perf_counter()
        session.press("More settings")
        await session.wait_for(" settings")
        slowest = max(slowest, time.perf_counter() - start)
        await asyncio.sleep(0.25)
    return slowest


async def one_class(server, count, seed, with_study):
    """Open the sessions, move every slider, and close them. A new seed defeats the cache."""
    process, url = psutil.Process(server.pid), f"{server.url}/first_look?seed={seed}"
    start = time.perf_counter()
    bystander, *sessions = await asyncio.gather(*(Session().open(url) for _ in range(count + 1)))
    row = {"All sessions open, s": f"{time.perf_counter() - start:.1f}"}
    everybody = [bystander, *sessions]
    if with_study:
        everybody.append(student := await Session().open(f"{server.url}/studies"))
        student.press("Repeat 200 times")
        await student.wait_for("Coverage")
    values = [step / 20 for step in range(-10, 31) if step != 10][:count]  # All but the default.
    moves = asyncio.gather(*map(move, sessions, values))
    slowest_click, seconds = await click_until(bystander, moves), await moves
    row |= {
        "First result, s": f"{min(seconds):.1f}",
        "Last result, s": f"{max(seconds):.1f}",
        "Slowest click meanwhile, s": f"{slowest_click:.2f}",
        "Memory with the class, MB": megabytes(process),
    }
    for session in everybody:
        session.close()
    await asyncio.sleep(EXPIRY)
    return row | {"Memory after it has left, MB": megabytes(process)}


def megabytes(process):
    family = [process, *process.children(recursive=True)]
    return f"{sum(member.memory_info().rss for member in family) / 2**20:.0f}"


async def measure(server, count):
    async with asyncio.timeout(TIME_LIMIT):
        return [await one_class(server, count, seed, seed == 3) for seed in (2, 3)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=30, choices=range(1, 41), metavar="1..40")
    count = parser.parse_args().sessions
    AsyncHTTPClient.configure(None, max_clients=count + 1)
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "server.log")
        with running_server(log) as server:
            process = psutil.Process(server.pid)
            wait_until_idle(process)
            before = megabytes(process)
            alone, beside_study = asyncio.run(measure(server, count))
        assert "Traceback" not in log.read_text(), log.read_text()
    print(
        f"|{count} sessions|First class|Second class, beside a 200-replicate study|\n|---|---|---|"
    )
    for name in alone:
        print(f"|{name}|{alone[name]}|{beside_study[name]}|")
    print(f"\nMemory before either class: {before} MB. Every session saw only its own result.")


if __name__ == "__main__":
    main()
