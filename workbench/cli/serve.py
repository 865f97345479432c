"""`workbench serve`."""

import argparse
import os
import signal
import sys
import webbrowser
from contextlib import suppress

from workbench.cli.output import warn
from workbench.errors import InputError
from workbench.exercises import COURSE_VARIABLE

LOOPBACK = ("127.0.0.1", "localhost")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=5006, metavar="N", help="default: 5006")
    parser.add_argument(
        "--address",
        default=LOOPBACK[0],
        metavar="A",
        help="default: this computer only; 0.0.0.0 lets in everybody who can reach it",
    )
    parser.add_argument("--prefix", default="", metavar="PATH", help="serve under this URL path")
    parser.add_argument(
        "--origin",
        action="append",
        metavar="HOST[:PORT]",
        help="the name under which a proxy shows the app, or * for any; may be repeated",
    )
    parser.add_argument(
        "--course",
        default=os.environ.get(COURSE_VARIABLE),
        metavar="FILE",
        help="your own exercises and presets",
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")


def run(arguments: argparse.Namespace) -> int:
    from workbench.lessons.site.server import make_server, stop_computing, warm_up_in_background

    address, port = arguments.address, arguments.port
    if not 0 < port < 2**16:
        raise InputError(f"The port must be from 1 to 65535, but is {port}.")
    if arguments.course:
        from workbench.lessons.worksheet.page import served_course

        os.environ[COURSE_VARIABLE] = arguments.course
        served_course()  # A fault in the file stops the server now, not a student later.
    local = address in LOOPBACK
    # A class reaches its server under names that the server cannot know.
    origins = arguments.origin or ([f"{host}:{port}" for host in LOOPBACK] if local else ["*"])
    try:
        server = make_server(address, port, origins, arguments.prefix)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {address}, port {port}: {error.strerror}. "
            "Try another --port or --address."
        ) from error
    url = f"http://{address}:{port}{server.prefix}/"
    warn([f"The workbench is at {url}  (Ctrl+C stops it)"])
    for stop in (signal.SIGINT, signal.SIGTERM):  # Unwind on either, so that workers stop too.
        signal.signal(stop, signal.default_int_handler)
    server.start()
    warm_up_in_background()
    if local and sys.stderr.isatty() and not arguments.no_browser:
        webbrowser.open(url)
    with suppress(KeyboardInterrupt):
        server.io_loop.start()
    stop_computing()
    return 0
