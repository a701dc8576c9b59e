"""Runs a task's tests for Aider, and prints what a user would paste: the failures, short enough for a small window."""

import os
import re
import subprocess
import sys

MOST_BYTES = 6000

# Sandpiper's own runs keep what Go has compiled, so these do too.
if "GOCACHE" in os.environ:
    os.environ["GOCACHE"] = "/builds/go"
done = subprocess.run(
    ["bash", "-c", sys.argv[1]], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace", check=False
)
# TAP has a line for each assertion that passes, under the name of its test.
output = re.sub(r"(?m)^ok \d+ .*\n", "", done.stdout)
output = re.sub(r"(?m)^# .*\n(?=# )", "", output) if output != done.stdout else output
if len(output) > MOST_BYTES:
    output = output[: MOST_BYTES * 2 // 3] + "\n[...]\n" + output[-MOST_BYTES // 3 :]
print(output, end="")
sys.exit(done.returncode)
