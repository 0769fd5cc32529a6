"""Ctrl-C and a full disk, which only a process of its own can show."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests import tiny

COMMAND = [sys.executable, "-m", "metaindex"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny.write_file(tmp_path_factory.mktemp("model") / "tiny.metaindex", tiny.trained()[0])


def start(*arguments, **options):
    return subprocess.Popen(
        [*COMMAND, *arguments],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A test run in the background has the signal ignored, and would pass that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    )


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("output", [[], ["--format", "xlsx", "-o", "/dev/full"]])
def test_a_full_disk_gives_one_line(model, output):
    with Path("/dev/full").open("w") as full:
        process = start("suggest", "--model", model, "--text", "Rats", *output, stdout=full)
        [line] = process.communicate()[1].splitlines()
    assert process.returncode == 1 and "No space left on device" in line


def test_ctrl_c_during_suggest_gives_one_line_and_no_file(model, tmp_path):
    arguments = ["-", "--input-format", "lines", "-o", tmp_path / "out.csv"]
    process = start("suggest", "--model", model, *arguments, stdin=subprocess.PIPE)
    # More than a pipe holds, so the command is reading by the time this returns.
    process.stdin.write("We dosed rats for a week, and weighed them daily.\n" * 8_000)
    os.killpg(process.pid, signal.SIGINT)
    assert process.communicate()[1] == "metaindex: interrupted\n"
    assert (process.returncode, list(tmp_path.iterdir())) == (130, [])


def test_ctrl_c_during_a_spark_job_gives_one_line(released):
    process = start("nightly", "-w", released / "workspace", released / "inputs/later")
    # The first step to report shows that Spark is at work.
    while (line := process.stderr.readline()) and not line.endswith(" s\n"):
        pass
    os.killpg(process.pid, signal.SIGINT)
    rest = process.communicate()[1]
    assert process.returncode == 130
    assert rest.endswith("metaindex: interrupted\n") and "Traceback" not in rest
