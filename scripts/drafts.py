"""Measures how much faster llama.cpp writes edits with drafts from n-grams.

Usage: drafts.py BUGS.jsonl LLAMA-SERVER [ITS FLAGS...]

It asks for the fixes of a few bugs of HumanEvalFix, without drafts and then with them, and prints both speeds.
"""

import json
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from typing import Any

DRAFTS = ["--spec-type", "ngram-simple", "--spec-ngram-simple-size-n", "3", "--spec-ngram-simple-size-m", "12"]
# None of these is among the tasks that docs/performance.md reports on.
TASKS = slice(1, None, 32)
ASK = "Say in one sentence what the bug is. Then write the corrected function in a code block, without its docstring."


def post(port: int, prompt: str) -> Any:
    body = {"messages": [{"role": "user", "content": prompt}], "temperature": 0, "max_tokens": 200}
    body["chat_template_kwargs"] = {"enable_thinking": False}
    request = urllib.request.Request(f"http://127.0.0.1:{port}/v1/chat/completions", json.dumps(body).encode())
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def await_health(server: "subprocess.Popen[bytes]", port: int) -> None:
    while server.poll() is None:
        try:
            urllib.request.urlopen(f"http://127.0.0.1:{port}/health").close()
        except OSError:
            time.sleep(0.2)
        else:
            return
    sys.exit("llama-server ended before it was ready; run it by hand to see why")


def speed(command: list[str], prompts: list[str]) -> float:
    """Returns the tokens written in a second."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([*command, "--port", str(port)], stderr=subprocess.DEVNULL) as server:
        try:
            await_health(server, port)
            timings = [post(port, prompt)["timings"] for prompt in prompts]
        finally:
            server.terminate()
    return float(1000 * sum(t["predicted_n"] for t in timings) / sum(t["predicted_ms"] for t in timings))


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    bugs = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()[TASKS]]
    prompts = [f"The tests fail.\n```python\n{bug['prompt']}{bug['buggy_solution']}```\n{ASK}" for bug in bugs]
    plain = speed(sys.argv[2:], prompts)
    drafted = speed(sys.argv[2:] + DRAFTS, prompts)
    print(f"{plain:.1f} tokens a second, and {drafted:.1f} with drafts: {drafted / plain:.2f} times as fast")


main()
