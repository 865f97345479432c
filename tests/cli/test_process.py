import os
import subprocess
import sys


def test_greek_is_printed_into_a_pipe_whose_encoding_lacks_it():
    command = [sys.executable, "-m", "workbench", "study", "--help"]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "γ3" in output.decode()
