"""An account's limit or a provider's moderation is not the fault of an agent that calls the provider itself."""

import httpx
import openai
import pytest

from jurat_domain.replies import reported_fault
from jurat_runner.drivers.coding.faults import classify_error
from jurat_runner.drivers.python.worker.faults import fault_of


@pytest.mark.parametrize(
    ("status", "message", "halts"),
    [
        (400, "You have reached your specified API usage limits. You will regain access on 2027-02-01.", True),
        (400, "You have reached your specified workspace API usage limits.", True),
        (413, "Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 6294", False),
        (403, 'm requires moderation on OpenAI. Your input was flagged for "violence".', False),
    ],
)
def test_it_is_an_error_for_every_kind_of_agent(status, message, halts):
    of_a_coding_agent = classify_error(f"API Error: {status} {message}", "its key")
    response = httpx.Response(status, request=httpx.Request("POST", "http://provider.invalid"))
    of_a_function = fault_of(openai.APIStatusError(message, response=response, body=None))

    assert (of_a_coding_agent.status, of_a_coding_agent.halts) == ("error", halts)
    assert of_a_function == ("setup" if halts else "provider")
    assert reported_fault(message).status == "error"
