import pytest

from jurat_domain.echoes import new_steps
from jurat_domain.record import Said, ToolCall, has_empty_reply, with_prompt

GO, AGAIN = Said(type="user", text="Go"), Said(type="user", text="Again")
DONE, CALL = Said(type="message", text="Done"), ToolCall(name="cancel")


def test_earlier_turns_are_left_out_and_a_repeated_call_is_kept():
    record = [GO, CALL, DONE, AGAIN]
    assert new_steps(record, [*record, CALL, DONE], None) == [CALL, DONE]
    assert new_steps([GO, DONE, GO], [GO, DONE, GO, CALL], None) == [CALL]


def test_nothing_new_hides_before_an_echo():
    record = [GO, DONE, AGAIN]
    assert new_steps(record, [*record, CALL, AGAIN, DONE], None) == [CALL, AGAIN, DONE]
    example = Said(type="message", text="Example")
    assert new_steps([GO], [CALL, example, GO, DONE], None) == [CALL, Said(type="other", text="Example"), DONE]


@pytest.mark.parametrize(
    ("printed", "answer"),
    [
        ("User: Is it shipped?\nAgent: ", ""),
        ("Welcome!\n**You:** Be brief.\n\nIs it shipped?\n\n**ShopBot:**", ""),
        ("Question: Is it shipped?\nAnswer: No idea.", "Answer: No idea."),
        ("User: Hi\nAgent: Hello\nUser: Is it shipped?\nAgent: Yes", "Agent: Yes"),
        ("Is it shipped?", None),
        ("User: Where is it?\nAgent: Here.", None),
        ("I filed this:\nUser: Is it shipped?\nAgent: No.", None),
    ],
)
def test_a_prompt_that_is_printed_as_the_users_turn_is_no_part_of_the_answer(printed, answer):
    prompt, reported = Said(type="user", text="Is it shipped?"), [Said(type="message", text=printed)]
    for steps in (new_steps([prompt], reported, None), with_prompt(prompt.text, reported)):
        assert steps[-1].text == (printed if answer is None else answer)
        assert has_empty_reply(steps) == (answer == "")
