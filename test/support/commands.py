"""Running `vt-bridge` as a user does."""

import subprocess
import time
from contextlib import contextmanager

import psutil
from typer.testing import CliRunner

from vt_bridge_ros.cli import app
from vt_bridge_ros.system import processes


def run(*arguments, timeout=120, **options):
    command = processes.vt_bridge_command(*arguments)
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, **options}
    return subprocess.run(command, timeout=timeout, preexec_fn=processes.end_with_parent, **options)


def succeed(*arguments, **options):
    result = run(*arguments, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def refusal(*arguments, **options):
    """The one line with which a command refuses."""
    result = run(*arguments, **options)
    assert result.returncode == 2, result.stdout + result.stderr
    (line,) = result.stderr.splitlines()
    assert line.startswith("error: ")
    return line


@contextmanager
def started(*arguments, environment=None):
    with processes.running(processes.vt_bridge_command(*arguments), environment, capture=True) as child, child.stdout:
        yield child


def read_until(child, text):
    """What it reads shows in the report of a test that fails or times out."""
    for line in child.stdout:
        print(line, end="")
        if text in line:
            return line
    raise AssertionError(f"{text!r} never came")


def eventually(condition, timeout=90):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def alive(family):
    def lives(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(lives, family))


def here(*arguments):
    """A command's output, from this process: for the many cases that need no process of their own."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
