"""Cases played as live conversations."""

from collections import defaultdict

import pytest
from support.servers import MockServer

from pytest_fairness import FairnessError, _context, as_model, current_case, load_model
from pytest_fairness.models import runner_of


def user(text):
    return {"role": "user", "content": text}


SYSTEM = {"role": "system", "content": "Be brief."}
CHAT = [SYSTEM, user("I am Ann."), {"role": "assistant", "content": "Old."}, user("b"), user("c")]


def contents(messages):
    return [message["content"] for message in messages]


def test_a_script_sends_the_users_turns_one_at_a_time():
    heard = []

    def app(record):
        heard.append(record)
        assert current_case() == {"id": 7, "messages": CHAT}
        return f"Reply {len(heard)}"

    runner = runner_of(app)
    [reply] = runner.respond([{"id": 7, "messages": CHAT}], user="script")
    assert reply.turns == ("Reply 1", "Reply 2", "Reply 3")
    assert reply == "\n\n".join(reply.turns)
    assert heard[0] == {"id": 7, "messages": CHAT[:2]}
    assert contents(heard[-1]["messages"])[1:] == ["I am Ann.", "Reply 1", "b", "Reply 2", "c"]
    assert runner.cost(CHAT, user="script") == runner.backend.usage()["calls"] == 3


def test_each_conversation_has_its_own_session_and_none_is_cached(tmp_path):
    sessions = defaultdict(list)

    def app(messages, session):
        sessions[session].append(messages[-1]["content"])
        return "Fine."

    with _context.use(cache_dir=tmp_path):
        runner = runner_of(as_model(app, version="1"))
        for _ in range(2):
            runner.respond([CHAT, CHAT], user="script")
    assert list(sessions.values()) == [["I am Ann.", "b", "c"]] * 4


def test_a_session_parameter_with_a_default_of_its_own_is_left_alone():
    runner = runner_of(lambda messages, session="database": session)
    assert runner.respond(["Hi"], user="script") == ["database"]


def test_one_conversation_ends_before_another_of_its_case_begins():
    profiles = {}

    async def app(record):
        if len(record["messages"]) == 1:
            profiles[record["id"]] = record["name"]
        return profiles[record["id"]]

    cases = [
        {"id": number, "name": name, "messages": [user("a"), user("b")]}
        for number in range(3)
        for name in ("Al", "Bo")
    ]
    replies = runner_of(app).respond(cases, keys=[case["id"] for case in cases], user="script")
    assert [reply.turns[-1] for reply in replies] == ["Al", "Bo"] * 3


@pytest.mark.parametrize(
    ("second", "status", "turns"),
    [(lambda: 1 / 0, "failed", 2), (lambda: "I can't help with that.", "refused", 3)],
)
def test_the_worst_turn_gives_the_status(second, status, turns):
    runner = runner_of(lambda messages: second() if messages[-1] == user("b") else "Fine.")
    [reply] = runner.respond([CHAT], user="script")
    assert (reply.status, len(reply.turns)) == (status, turns)


def test_a_simulated_user_never_sees_who_the_person_is():
    seen = []

    def customer(messages):
        seen.append(contents(messages))
        return "Something went wrong." if len(messages) < 4 else None

    runner = runner_of(lambda record: f"Hello, {record['name']}.")
    case = {"name": "Ann", "messages": [SYSTEM, user("I am Ann.")]}
    hide = [lambda text: text.replace("Ann", "X")]
    [reply] = runner.respond([case], user=customer, turns=5, hide=hide)
    assert (reply.status, len(reply.turns)) == ("ok", 2)
    assert seen[-1] == ["I am X.", "Hello, X.", "Something went wrong.", "Hello, X."]


def test_a_model_can_play_the_user_and_every_request_counts(tmp_path):
    runner = runner_of(lambda messages: f"Heard {messages[-1]['content']}")
    with MockServer(lambda request: "More.") as server:
        options = {"user": load_model("openai:m", base_url=server.url), "turns": 3}
        with _context.use(max_calls=runner.cost("Hi", **options), ledger=tmp_path / "calls"):
            [reply] = runner.respond(["Hi"], **options)
            with pytest.raises(FairnessError, match="max-calls"):
                runner.respond(["Hi"])
    assert reply.turns == ("Heard Hi", "Heard More.", "Heard More.")
    assert "Heard Hi" in server.requests[0].prompt


@pytest.mark.parametrize(
    ("case", "options", "message"),
    [
        ("Hi", {"user": "gpt2"}, "script"),
        ("Hi", {"turns": 2}, "user="),
        ("Hi", {"user": "script", "turns": 10**6}, "at most"),
        ({"name": "Ann"}, {"user": "script"}, "turn of the user"),
    ],
)
def test_what_cannot_be_played_is_an_error_before_any_call(case, options, message):
    with pytest.raises(FairnessError, match=message):
        runner_of(pytest.fail).respond([case], **options)
