"""One server and one browser for all tests. An error in either, or an outside request, fails."""

import pytest
from browser.driver import App, chromium, running_server


@pytest.fixture(scope="session")
def server_log(tmp_path_factory):
    return tmp_path_factory.mktemp("server") / "log.txt"


@pytest.fixture(scope="session")
def server(server_log):
    with running_server(server_log, cwd=server_log.parent) as process:
        yield process


@pytest.fixture(scope="module")
def browser():
    # Playwright keeps an event loop running in this thread, which other tests must not inherit.
    with chromium() as browser:
        yield browser


@pytest.fixture
def new_app(browser, server, server_log):
    """Opens one more independent tab at each call."""
    logged, tabs = len(server_log.read_text()), []

    def open_tab(**options):
        tabs.append(App(browser, server.url, **options))
        return tabs[-1]

    yield open_tab
    faults = [fault for tab in tabs for fault in tab.faults]
    for tab in tabs:
        tab.close()
    log = server_log.read_text()[logged:]
    assert "Traceback" not in log, log
    assert not faults


@pytest.fixture
def app(new_app):
    return new_app()
