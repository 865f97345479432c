import signal
import socket
from urllib.request import urlopen

import pytest
from browser.driver import SERVE, running_server

from workbench.cli import main


def test_a_port_in_use_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["serve", "--port", str(port)]) == 2
    assert f"port {port}" in capsys.readouterr().err


@pytest.mark.parametrize("port", ["0", "70000"])
def test_an_impossible_port_is_refused(port, capsys):
    assert main(["serve", "--port", port]) == 2
    assert "from 1 to 65535" in capsys.readouterr().err


def test_it_serves_under_a_prefix_from_any_folder_and_stops_cleanly(tmp_path):
    log = tmp_path / "log.txt"
    with running_server(log, [*SERVE, "--prefix", "/class"], cwd=tmp_path) as server:
        assert b"Start with lesson 1" in urlopen(f"{server.url}/class/").read()
        assert b"A first look" in urlopen(f"{server.url}/class/first_look").read()
        server.send_signal(signal.SIGINT)
        assert server.wait(120) == 0
    assert "Traceback" not in log.read_text()
