"""Small records to test with."""

from jurat_domain.record import Said, ToolCall, ToolResult


def user(text):
    return Said(type="user", text=text)


def message(text):
    return Said(type="message", text=text)


def tool(name, result, **arguments):
    return [ToolCall(name=name, arguments=arguments), ToolResult(text=result)]
