"""Runs a task's tests for Aider, and prints what a user would paste: the failures, short enough for a small window."""

import os
import re
import subprocess
import sys

MOST_BYTES = 6000

# Sandpiper's own runs keep what Go has compiled, so these do too.
if "GOCACHE" in os.environ:
    os.environ["GOCACHE"] = "/builds/go"
command = ["bash", "-c", sys.argv[1]]
done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
output = re.sub(r"\x1b\[[\d;]*m", "", done.stdout.decode(errors="replace"))
# TAP has a line for each assertion that passes, under the name of its test.
output, passes = re.subn(r"(?m)^ok \d+ .*\n", "", output)
if passes:
    output = re.sub(r"(?m)^# .*\n(?=# )", "", output)
if len(output) > MOST_BYTES:
    output = output[: MOST_BYTES * 2 // 3] + "\n[...]\n" + output[-MOST_BYTES // 3 :]
print(output, end="")
sys.exit(done.returncode)
