"""Uses `sandpiper acp` through the protocol's official client, in the current folder. The argument is the program."""

import asyncio
import logging
import os
import sys
from pathlib import Path
from typing import Any

import acp
from acp import schema


class Editor:
    """Allows every call once, and keeps all that it is sent."""

    def __init__(self) -> None:
        self.updates: list[Any] = []
        self.cards: list[schema.ToolCallUpdate] = []

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        self.updates.append(update)

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        self.cards.append(tool_call)
        option = next(option for option in options if option.kind == "allow_once")
        return schema.RequestPermissionResponse(
            outcome=schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
        )

    def of(self, *kinds: str) -> list[Any]:
        return [update for update in self.updates if update.session_update in kinds]

    def text(self, kind: str = "agent_message_chunk") -> str:
        return "".join(update.content.text for update in self.of(kind))

    def contents(self) -> list[Any]:
        return [content for update in self.of("tool_call", "tool_call_update") for content in update.content or []]


class Complaints(logging.Handler):
    """The library only logs a message that does not fit its schema."""

    seen: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.seen.append(self.format(record))


def start(editor: Editor) -> Any:
    return acp.spawn_agent_process(
        editor, sys.argv[1], "acp", "--check", "off", env=os.environ, transport_kwargs={"limit": 1 << 24}
    )


async def use() -> None:
    notes, folder, editor = Path("notes.txt"), os.getcwd(), Editor()
    notes.write_text("first\n")
    async with start(editor) as (agent, _):

        async def say(text: str) -> str:
            block = schema.TextContentBlock(type="text", text=text)
            return (await agent.prompt(session_id=session, prompt=[block])).stop_reason

        assert (await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)).agent_capabilities.load_session
        opened = await agent.new_session(cwd=folder, mcp_servers=[])
        session = opened.session_id
        assert [mode.id for mode in opened.modes.available_modes] == ["ask", "reads", "plan"], opened

        assert await say("hello") == "end_turn"
        assert (editor.text("agent_thought_chunk"), editor.text()) == ("Let me see.", "Ready."), editor.updates
        assert "undo" in [command.name for command in editor.of("available_commands_update")[0].available_commands]

        await say("/check grep -q more notes.txt")
        assert await say("add a line") == "end_turn"
        assert editor.cards[0].kind == "execute" and "plt.plot" in editor.cards[0].content[-1].content.text
        diffs = [(c.path, c.old_text, c.new_text) for c in editor.contents() if c.type == "diff"]
        assert diffs == [(str(notes.resolve()), "first\n", "first\nmore\n")], diffs
        assert any(c.type == "content" and c.content.type == "image" for c in editor.contents())
        assert editor.of("tool_call")[-1].title.startswith("Check passed"), editor.updates

        await say("/undo")
        assert notes.read_text() == "first\n"
        await say("/check off")

        turn = asyncio.create_task(say("take your time"))
        while "Half" not in editor.text() and not turn.done():
            await asyncio.sleep(0.02)
        await agent.cancel(session_id=session)
        assert await turn == "cancelled"
        await agent.set_session_mode(session_id=session, mode_id="reads")
        await agent.close_session(session_id=session)

    editor = Editor()
    async with start(editor) as (agent, _):
        await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        assert [listed.session_id for listed in (await agent.list_sessions(cwd=folder)).sessions] == [session]
        await agent.load_session(cwd=folder, session_id=session, mcp_servers=[])
        assert await say("and now?") == "end_turn"
        assert editor.text("user_message_chunk") == "helloadd a linetake your time", editor.updates
        assert editor.text().startswith("Ready.") and editor.text().endswith("Still here."), editor.text()


logging.getLogger().addHandler(Complaints(logging.WARNING))
asyncio.run(asyncio.wait_for(use(), 240))
assert not Complaints.seen, Complaints.seen
