from jurat_domain.echoes import new_steps
from jurat_domain.record import Said, ToolCall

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
