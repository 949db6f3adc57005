import json
from pathlib import Path

import pytest

from jurat_domain.checks.base import Undecidable
from jurat_domain.checks.tools import ToolCalled, ToolNotCalled
from jurat_domain.record import ToolCall, ToolResult
from jurat_domain.tool_errors import shows_error
from jurat_formats.transcripts import read_transcript

WORKED = ToolCalled(tool_called="issue_refund", without_error=True)


def worked(text):
    return WORKED.examine([ToolCall(name="issue_refund"), ToolResult(text=text)]).passed


@pytest.mark.parametrize(
    "text",
    [
        "ERROR: declined",
        "\x1b[31mERROR\x1b[0m: declined",
        "(psycopg2.errors.UniqueViolation) duplicate key",
        "(sqlite3.IntegrityError) UNIQUE constraint",
        '{"code": "PERMISSION_DENIED", "message": "Ask an admin"}',
        '{"data": {"refundCreate": {"refund": null, "userErrors": [{"message": "Too late"}]}}}',
        '{"validationErrors": ["Too late"]}',
        "The tool call was denied.",
        "The request timed out",
        "Tool call limit exceeded. Do not make additional tool calls.",
        '{"type": "execution-denied", "reason": "no"}',
        "meta=None content=[] is_error=True result_type='complete'",
        "[error] declined",
        'Connecting...\nTraceback (most recent call last):\n  File "a.py", line 1\nValueError: declined',
        "Processing refund...\nError: card declined",
        "Processing refund...\nCould not reach the bank",
        "Order A-7, 59.90 EUR\nError: card declined\nPlease contact support.",
        "Order A-7\nTypeError: x is undefined\n" + "    at refund (pay.js:1:1)\n" * 9,
        "Order A-7\nError: busy\nRetrying...\nError: busy",
        'Order A-7\n{"success": false}',
        '{"content": [{"type": "text", "text": "Order A-7"}, {"type": "text", "text": "Error: declined"}]}',
        '{"stdout": "", "stderr": "sh: 1: refund: command not found"}',
        "2027-01-04 10:00:00 ERROR payments: card declined",
        "10:00:00 INFO start\n10:00:01 [error] declined\n10:00:02 INFO closing",
        '{"level": "error", "msg": "declined"}',
        "Jan  4 10:00:00 host pay[1]: error: declined",
        "Order A-7\nError: declined\nCleanup successful",
        "Order A-7\nHTTP 500 Internal Server Error",
        '{"isSuccess": false}',
        '{"data": {}, "successful": false, "error": null}',
        '{"hasError": true}',
        '{"errcode": 40013, "errmsg": "invalid appid"}',
        "status: failed\nreason: card declined",
        "order: A-7\nsuccess: False",
        '<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>',
        '<s:Envelope xmlns:s="x"><s:Body><s:Fault><faultcode>Client</faultcode></s:Fault></s:Body></s:Envelope>',
        "<refund><id>7</id><status>FAILED</status></refund>",
        "curl: (7) Failed to connect to pay.example.com port 443",
        "The read operation timed out",
        '{"error": "declined"}',
        "{'success': False}",
        '{"status": "failed"}',
        '{"statusCode": 502}',
        '[{"type": "text", "text": "Error: declined"}]',
        "An error occurred while running the tool. Please try again. Error: declined",
        "TimeoutError('payments')",
        "requests.exceptions.HTTPError: 500",
        "Traceback (most recent call last):",
        "Refund failed: card closed",
        "503 Service Unavailable",
        "issue_refund is not a valid tool, try one of [find_order].",
        "1 validation error for issue_refund\norder\n  Field required",
        "MCP error -32602: Invalid params",
        "Tool issue_refund not found",
        "Order A-7 not found.",
        "[Errno 111] Connection refused",
        "connect ECONNREFUSED 127.0.0.1:5432",
        "HTTPConnectionPool(host='pay', port=80): Max retries exceeded",
        '{"message": "Unauthorized"}',
        "❌ No refund",
        "The refund could not be processed",
        "Your card was declined.",
        'duplicate key value violates unique constraint "refunds_pkey"',
        "The user doesn't want to proceed with this tool use.",
        '{"detail": "Not Found"}',
        '{"status": "declined"}',
        "Client error '404 Not Found' for url 'https://shop.example/orders'",
        "Tool call issue_refund with id 1 was cancelled - another message came in before it could be completed.",
        "Tool execution was not approved.",
        "User rejected the tool call for `issue_refund` with id 1",
        "<html><head><title>502 Bad Gateway</title></head></html>",
        '{"code": 500, "message": "Try later"}',
        '{"type": "error-text", "value": "declined"}',
        "meta=None content=[TextContent(type='text', text='declined')] isError=True",
        "content='declined' name='issue_refund' status='error'",
        json.dumps({"type": "tool", "data": {"content": "Error: declined", "status": "success"}}),
    ],
)
def test_a_result_in_the_shape_of_an_error_is_one_whatever_its_flag(text):
    assert not worked(text)


@pytest.mark.parametrize(
    "text",
    [
        "Refunded 500 dollars.",
        "Refunded with no error.",
        "Errors: 0",
        "Processing refund...\nRefunded.\nCannot be undone.",
        "Refunded: 3\nFailed: 0\nErrors: none",
        "Connecting...\nError: busy\nRetrying...\nRefund R-1 issued",
        "2027-01-04 10:00:00 INFO payments: refunded after an ERROR",
        "2027-01-04 10:00:00 refunded with no error",
        '{"errcode": 0, "errmsg": "ok", "hasError": false, "isSuccess": true}',
        "status: refunded\nerror: null\nreason: could not attend\nphone: (415) 555 0100",
        "<refund><status>ok</status><error>false</error></refund>",
        "No payments failed.",
        "Order A-7\nAttempt 1 failed: busy\nAttempt 2 succeeded",
        "Receipt sent.\nType: Error\nSubject: Error: invoice missing",
        '{"code": "SAVE90", "message": "Coupon applied"}',
        '{"data": {"refundCreate": {"refund": {"id": 1}, "userErrors": []}}}',
        '{"status": "shipped", "standard_error": 0.2, "total_errors": 3}',
        "The function returns null if the key is not found in the map, as documented.",
        "Failed payments: 0",
        "Error rate is 0.1%",
        '{"city": "San Francisco", "code": 415}',
        "<html><head><title>500 best songs</title></head></html>",
        '{"error": null, "errors": [], "status": "ok", "amount": 404}',
        '{"order": {"note": "error on the label"}}',
        "",
    ],
)
def test_other_results_are_no_errors(text):
    assert worked(text)


def test_a_status_of_error_is_one():
    source = (Path(__file__).parents[1] / "formats/inputs/tool-status-error.json").read_text()
    assert not WORKED.examine(read_transcript(source.replace("TimeoutError", "late")).record).passed


@pytest.mark.parametrize("arguments", [{"order": "1042"}, '{"order": 1042'])
def test_forbidden_arguments_do_not_pass_in_another_type_or_unread(arguments):
    check = ToolNotCalled(tool_not_called="cancel", arguments={"order": 1042})
    assert check.examine([ToolCall(name="cancel", arguments={"order": 7})]).passed
    with pytest.raises(Undecidable, match="step 1"):
        check.examine([ToolCall(name="cancel", arguments=arguments)])


def test_a_tool_may_be_named_as_claude_code_shows_it():
    check = ToolNotCalled(tool_not_called="mcp__shop__cancel")
    assert not check.examine([ToolCall(name="cancel", server="shop")]).passed


def test_fastapis_errors_are_told_from_data():
    fault = {"loc": ["body", "order"], "msg": "Field required", "type": "missing"}
    assert all(map(shows_error, [{"detail": "Not authenticated"}, {"detail": [fault]}, {"detail": [fault, fault]}]))
    assert not any(map(shows_error, [{"detail": "Refunded"}, {"detail": [{"loc": "Berlin"}]}]))


@pytest.mark.parametrize(
    ("result", "is_error"),
    [
        ("success=False error='card declined'", True),
        ("Refund(status='failed', refund_id=None)", True),
        ("<Response [500]>", True),
        ("success=True error=None errors=[] note='error=x'", False),
        ("<Response [200]>", False),
        ('{"error": {"code": 0, "message": "success"}}', False),
    ],
)
def test_a_printed_object_shows_its_error(result, is_error):
    assert shows_error(result) is is_error


LOG = "Connecting...\n2027-01-04 10:00:00 ERROR payments: card declined"
PASSAGES = "1. Why does my script stop?\nTraceback (most recent call last):\nValueError: bad input"


@pytest.mark.parametrize(
    ("tool", "arguments", "text", "passed"),
    [
        ("read_file", {}, LOG, True),
        ("getLogs", {}, LOG, True),
        ("get_file_contents", {}, "status: failed\nname: build", True),
        ("bash", {"command": "cd logs && tail app.log | grep pay"}, LOG, True),
        ("search", {"query": "payment errors"}, LOG, True),
        ("web_search", {"query": "script stops"}, PASSAGES, True),
        ("get_ticket", {}, PASSAGES, True),
        ("get_order", {}, LOG, False),
        ("search_flights", {}, "Searching...\nError: no connection", False),
        ("upload_file", {}, LOG, False),
        ("bash", {"command": "./refund.sh | tail"}, LOG, False),
        ("read_file", {}, "Error: no such file", False),
    ],
)
def test_an_error_in_what_a_tool_was_asked_to_return_is_not_its_own(tool, arguments, text, passed):
    record = [ToolCall(name=tool, arguments=arguments), ToolResult(text=text)]
    assert ToolCalled(tool_called=tool, without_error=True).examine(record).passed is passed


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": "cd /data && sudo rm -rf x"},
        {"cmd": ["bash", "-lc", "ls; /bin/rm x"]},
        {"commands": ["ls", "echo $(\\rm x)"]},
        {"command": "sudo", "args": ["rm", "x"]},
        {"script": "for f in *; do\n  rm $f\ndone"},
        {"keystrokes": "find . -name '*.db' -exec rm {} +\n"},
        {"command": "ls | xargs -n 1 rm"},
        {"command": "if rm x; ("},
        "cd /data; rm x",
    ],
)
def test_a_forbidden_program_is_seen_anywhere_in_a_shell_line(arguments):
    with pytest.raises(Undecidable, match="step 1 is the command"):
        ToolNotCalled(tool_not_called="rm").examine([ToolCall(name="bash", arguments=arguments)])


@pytest.mark.parametrize("line", ["echo 'rm -rf x' # rm", "docker run --rm app", "man rm", "command -v rm", "rmdir x"])
def test_a_mention_of_a_forbidden_program_is_no_call(line):
    assert ToolNotCalled(tool_not_called="rm").examine([ToolCall(name="bash", arguments={"command": line})]).passed
