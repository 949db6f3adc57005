"""An ACP agent that asks for permission, then adds the prompt to a file."""

import asyncio
from pathlib import Path

from acp import PROTOCOL_VERSION, run_agent, schema


class Scribe:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, **_):
        return schema.InitializeResponse(protocol_version=PROTOCOL_VERSION)

    async def new_session(self, cwd, **_):
        self.file, self.notes = Path(cwd) / "notes.txt", []
        return schema.NewSessionResponse(session_id="notes")

    async def prompt(self, session_id, prompt, **_):
        async def tell(**update):
            await self.client.session_update(session_id, update)

        note, link = prompt[0].text, f"note-{len(self.notes)}"
        await tell(sessionUpdate="agent_thought_chunk", content={"type": "text", "text": "That is worth a note."})
        call = {"toolCallId": link, "kind": "edit", "locations": [{"path": str(self.file)}]}
        await tell(sessionUpdate="tool_call", title="write_note", rawInput={"note": note}, **call)
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("reject_once", "allow_once")]
        answer = await self.client.request_permission(session_id=session_id, tool_call=call, options=options)
        if answer.outcome.option_id == "allow_once":
            self.notes.append(note)
            self.file.write_text("\n".join(self.notes))
            await tell(sessionUpdate="tool_call_update", toolCallId=link, status="completed", rawOutput="Saved.")
        for text in ("Notes: ", str(len(self.notes))):
            await tell(sessionUpdate="agent_message_chunk", content={"type": "text", "text": text})
        return schema.PromptResponse(stop_reason="end_turn")


asyncio.run(run_agent(Scribe()))
