"""Running `arenawatch` as users do."""

import json
import subprocess
import sys

ARENAWATCH = [sys.executable, "-m", "arenawatch"]


def run(*arguments, code=0, **options):
    done = subprocess.run([*ARENAWATCH, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def refusal(*arguments):
    """Run a command that must refuse its input, and return the line that says why."""
    return run(*arguments, code=2).stderr.splitlines()[-1]


def events_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]
