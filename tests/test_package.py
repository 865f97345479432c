import subprocess
import sys

import workbench as wb


def test_importing_the_package_and_its_command_loads_no_heavy_library():
    code = "import sys, workbench, workbench.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"panel", "pymc", "numba", "pandas"} & set(loaded)


def test_every_public_name_loads_and_is_documented():
    for name in wb.__all__:
        assert getattr(wb, name).__doc__, name
