"""Install the committed project outside the checkout in four ways, and use each installation.

    python benchmarks/installs.py [--only pip-wheel uv-git ...] [--python PATH]

Each is used from an empty folder, with its install folder made read-only for the second round.
Root ignores permissions, so as root that round runs as `nobody`, who needs access to `--python`.
It needs git, uv and Chromium, and takes several minutes. POSIX only.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from browser.driver import App, chromium, running_server  # noqa: E402
from playwright.sync_api import expect  # noqa: E402

WAYS = ("pip-wheel", "pip-git", "uv-wheel", "uv-git")
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command} ended with status {done.returncode}:\n{done.stderr}")
    return done.stdout


def build_wheel(scratch):
    """By way of a source distribution, as a release is."""
    run("git", "clone", ROOT, scratch / "clone")
    run("uv", "build", "--python", sys.executable, "--out-dir", scratch, scratch / "clone")
    return next(scratch.glob("*.whl"))


def install(installer, source, environment, python):
    inside = environment / "bin" / "python"
    if installer == "pip":
        run(python, "-m", "venv", environment)
        run(inside, "-m", "pip", "install", "--no-compile", source)
    else:
        run("uv", "venv", "--no-config", "--python", python, environment)
        # Copies, since making a linked file read-only would change uv's cache too.
        run("uv", "pip", "install", "--link-mode=copy", "--python", inside, source)


def use(environment, home, browser, **account):
    """Fit, copy the notebooks and serve, as a user with nothing but an empty home folder."""
    home.mkdir()
    if account:
        os.chown(home, account["user"], account["group"])
    options = {"cwd": home, "env": {"HOME": str(home), "PATH": os.defpath}, **account}
    workbench = environment / "bin" / "workbench"

    run(workbench, "simulate", "--seed", 1, "-o", "cohort.csv", **options)
    fit = json.loads(run(workbench, "fit", "cohort.csv", "--model", "VII", "--json", **options))
    assert fit["converged"]

    run(workbench, "notebooks", "course", "--solutions", **options)
    copies = list(home.glob("course/**/*.ipynb"))
    assert len(copies) == len(list(home.parent.glob("clone/notebooks/**/*.ipynb"))) > 0
    assert all(copy.stat().st_mode & 0o200 for copy in copies)

    log = home / "server.log"
    with running_server(log, [workbench, "serve"], **options) as server:
        app = App(browser, server.url).open("first_look")
        app.slide("Effect of variability", 1)
        expect(app.sentence).to_contain_text("The true γ₃ is 1.00")
        app.page.locator("footer").scroll_into_view_if_needed()
        expect(app.page.get_by_role("heading", name="Exercises")).to_be_visible()
        assert not app.faults, app.faults
        app.close()
    assert "Traceback" not in log.read_text(), log.read_text()
    return f"fit, {len(copies)} notebooks, serve"


def use_read_only(environment, home, browser):
    account = NOBODY if os.getuid() == 0 else {}
    run("chmod", "-R", "a+rX,a-w", environment)
    try:
        assert subprocess.run(["test", "-w", environment], **account).returncode == 1
        return use(environment, home, browser, **account)
    finally:
        run("chmod", "-R", "u+w", environment)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--python", default=Path(sys.executable).resolve())
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        scratch = Path(name)
        scratch.chmod(0o755)
        sources = {"wheel": build_wheel(scratch), "git": f"git+{(scratch / 'clone').as_uri()}"}
        print("|Installer|From|Works|Works when read-only|\n|---|---|---|---|", flush=True)
        for way in arguments.only:
            installer, source = way.split("-")
            environment = scratch / way
            install(installer, sources[source], environment, arguments.python)
            usual = use(environment, scratch / f"{way}-home", browser)
            locked = use_read_only(environment, scratch / f"{way}-guest", browser)
            print(f"|{installer}|{source}|{usual}|{locked}|", flush=True)


if __name__ == "__main__":
    main()
