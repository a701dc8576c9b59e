"""Uses `sandpiper mcp` through the official SDK's client, in the current folder. The argument is the program."""

import asyncio
import base64
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

PLOT = """import matplotlib.pyplot as plt
plt.plot([1, 3, 2])
plt.show()
open("notes.txt", "a").write("more\\n")
print(6 * 7)
"""


async def use(mode: str) -> None:
    notes, started = Path("notes.txt"), Path(f"started-{mode}")
    notes.write_text("first\n")
    server = StdioServerParameters(command=sys.argv[1], args=["mcp", "--timeout", "10m"], env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        tools = (await client.list_tools()).tools
        assert sorted(tool.name for tool in tools) == ["bash", "python", "undo"], tools
        for tool in tools:
            hints = tool.annotations
            assert hints.destructive_hint and not hints.read_only_hint and hints.open_world_hint is False, tool

        result = await client.call_tool("python", {"code": PLOT})
        text, image = result.content
        assert not result.is_error and "42" in text.text and "modified notes.txt" in text.text, result
        assert image.mime_type == "image/png" and base64.b64decode(image.data).startswith(b"\x89PNG"), image
        assert [c["path"] for c in result.structured_content["changes"]] == ["notes.txt"], result

        call = asyncio.create_task(client.call_tool("bash", {"command": f"touch {started}; sleep 600"}))
        while not started.exists() and not call.done():
            await asyncio.sleep(0.02)
        assert call.cancel(), call

        undone = await client.call_tool("undo", {"call": result.structured_content["call"]})
        assert not undone.is_error and notes.read_text() == "first\n" and started.exists(), undone
        undone = await client.call_tool("undo")
        assert not undone.is_error and not started.exists(), undone

        refused = await client.call_tool("bash", {"command": 7})
        assert refused.is_error and "command" in refused.content[0].text, refused
        failed = await client.call_tool("bash", {"command": "exit 3"})
        assert failed.is_error and failed.structured_content["exit_code"] == 3, failed


for handshake in ("auto", "legacy"):
    asyncio.run(asyncio.wait_for(use(handshake), 180))
