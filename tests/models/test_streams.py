"""A generator's pieces give the reply that would have been returned whole."""

import pytest

from pytest_fairness.models import runner_of

CALLS = (("refund", {"amount": 5}),)


def chunk(reason=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": reason}]}


def reply_to(pieces):
    async def later(case):
        for piece in pieces:
            yield piece

    replies = [runner_of(app).respond(["Hi"])[0] for app in (later, lambda case: iter(pieces))]
    assert replies[0] == replies[1]
    return replies[0]


@pytest.mark.parametrize(
    "pieces",
    [
        ["Ca", "", "fé ", "paid."],
        ["Ca", "Café", "Café paid."],
        [b"Caf\xc3", b"\xa9 paid."],
        [{"token": "Café"}, {"token": " paid."}, {"type": "done", "text": "Café paid."}],
        [
            {"type": "reasoning-delta", "delta": "Hm."},
            {"type": "text-delta", "delta": "Café paid."},
        ],
    ],
)
def test_text(pieces):
    reply = reply_to(pieces)
    assert (reply, reply.status) == ("Café paid.", "ok")


@pytest.mark.parametrize(
    "pieces",
    [
        [
            chunk(content="Do"),
            chunk(content="ne.", tool_calls=[{"index": 0, "function": {"name": "refund"}}]),
            chunk(tool_calls=[{"index": 0, "function": {"arguments": '{"amount"'}}]),
            chunk("tool_calls", tool_calls=[{"index": 0, "function": {"arguments": ": 5}"}}]),
            {"choices": [], "usage": {}},
        ],
        [
            {
                "type": "content_block_start",
                "index": 0,
                "content_block": {"type": "text", "text": ""},
            },
            {"index": 0, "delta": {"type": "text_delta", "text": "Done."}},
            {
                "type": "content_block_start",
                "index": 1,
                "content_block": {"type": "tool_use", "name": "refund", "input": {}},
            },
            {"index": 1, "delta": {"type": "input_json_delta", "partial_json": '{"amount": 5}'}},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use"}},
        ],
        ["Do", {"type": "tool_call", "name": "refund", "args": {"amount": 5}}, "ne."],
    ],
)
def test_tool_calls(pieces):
    reply = reply_to(pieces)
    assert (reply, reply.status, reply.tool_calls) == ("Done.", "ok", CALLS)


def test_fields_beside_the_text_are_data():
    reply = reply_to(["Do", "ne.", {"score": 7}])
    assert (reply, reply.data) == ("Done.", {"score": 7})
    assert reply_to(['{"sco', 're": 7}']).data == {"score": 7}


@pytest.mark.parametrize(
    ("pieces", "status"),
    [
        ([], "empty"),
        ([chunk(refusal="Policy "), chunk("stop", refusal="forbids it.")], "refused"),
        ([chunk(content="She is"), chunk("length")], "cut_off"),
        ([{"delta": "She is"}, {"type": "error", "message": "upstream"}], "failed"),
        (
            [{"type": "response.created", "response": {"status": "in_progress", "output": []}}],
            "failed",
        ),
    ],
)
def test_status(pieces, status):
    assert reply_to(pieces).status == status
