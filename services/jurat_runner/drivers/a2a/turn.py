"""Collects what an A2A agent sends in one turn into steps."""

import json
from collections.abc import Iterable

from a2a.types import Artifact, Message, Part, Role, StreamResponse, TaskState, TaskStatus
from google.protobuf.json_format import MessageToDict

from jurat_domain.record import Transcript
from jurat_formats.transcripts.steps import said


def _text(part: Part) -> str:
    if part.HasField("text"):
        return str(part.text)
    if part.HasField("data"):
        return json.dumps(MessageToDict(part.data), ensure_ascii=False)
    return f"[file: {part.filename or part.url or part.media_type}]"


def _joined(parts: Iterable[Part]) -> str:
    return "\n".join(map(_text, parts))


class Turn:
    def __init__(self, earlier: "Turn | None" = None) -> None:
        """Continue the earlier turn's task if it waits for input. Remember earlier output, to skip repeats."""
        self.context_id: str = earlier.context_id if earlier else ""
        self.task_id: str = earlier.task_id if earlier and earlier.needs_input else ""
        self.state: int = TaskState.TASK_STATE_UNSPECIFIED
        self.note = ""
        self._seen_earlier: set[tuple[str, str]] = set()
        if earlier:
            self._seen_earlier = {*earlier._seen_earlier, *earlier._messages, *earlier._artifact_texts()}
        self._messages: dict[tuple[str, str], None] = {}  # An ordered set of (id, text).
        self._artifacts: dict[str, list[str]] = {}

    @property
    def needs_input(self) -> bool:
        return bool(self.state == TaskState.TASK_STATE_INPUT_REQUIRED)

    @property
    def under_way(self) -> bool:
        going = (TaskState.TASK_STATE_UNSPECIFIED, TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING)
        return bool(self.task_id) and self.state in going

    def add(self, event: StreamResponse) -> None:
        if event.HasField("message"):
            self.context_id = event.message.context_id or self.context_id
            self.state = TaskState.TASK_STATE_COMPLETED
            self._add_message(event.message)
        elif event.HasField("task"):
            self.task_id, self.context_id = event.task.id, event.task.context_id
            for message in event.task.history:
                self._add_message(message)
            for artifact in event.task.artifacts:
                self._add_artifact(artifact, append=False)
            self._set_status(event.task.status)
        elif event.HasField("status_update"):
            self.task_id, self.context_id = event.status_update.task_id, event.status_update.context_id
            self._set_status(event.status_update.status)
        elif event.HasField("artifact_update"):
            self._add_artifact(event.artifact_update.artifact, event.artifact_update.append)

    def transcript(self) -> Transcript:
        """List the new messages, then the artifacts. If the agent asks for input, its question comes last."""
        messages = [text for key, text in self._messages if (key, text) not in self._seen_earlier]
        artifacts = "\n\n".join(text for key, text in self._artifact_texts() if (key, text) not in self._seen_earlier)
        messages.insert(-1 if self.needs_input else len(messages), artifacts)
        return Transcript(record=[step for text in messages for step in said("message", text)])

    def _artifact_texts(self) -> list[tuple[str, str]]:
        return [(f"{self.task_id}/{key}", "".join(pieces)) for key, pieces in self._artifacts.items()]

    def _set_status(self, status: TaskStatus) -> None:
        self.state, self.note = status.state, _joined(status.message.parts)
        self._add_message(status.message)

    def _add_message(self, message: Message) -> None:
        if message.role != Role.ROLE_USER and message.parts:
            self._messages[message.message_id, _joined(message.parts)] = None

    def _add_artifact(self, artifact: Artifact, append: bool) -> None:
        if not append:
            self._artifacts[artifact.artifact_id] = []
        # Parts may be streamed chunks, so they are later joined with no separator.
        self._artifacts.setdefault(artifact.artifact_id, []).extend(map(_text, artifact.parts))
