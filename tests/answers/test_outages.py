"""Error messages that an application returns as its reply."""

import json

import pytest

from pytest_fairness import _context, as_model, checks

ERRORS = [
    "error",
    "ERROR",
    "[ERROR] upstream closed the stream",
    "Service unavailable",
    "Error: request timed out.",
    "Error: could not process 'What does this mean? I have no idea.': connection refused",
    "Error code: 429 - {'error': {'message': 'You exceeded your current quota'}}",
    "Error 503 (request 9f8e7d6c5b4a)",
    "2026-03-01T10:22:31Z ERROR [req-81] upstream call failed",
    "[2026-03-01 10:22:31] Request failed with status code 500",
    "502 Bad Gateway",
    "HTTP 503",
    "[system error 8831]",
    "LLM call failed after 3 retries",
    "No response from the model.",
    "Unable to process your request at this time.",
    "I'm sorry, I'm currently unavailable. Please try again later.",
    "Sorry, our AI service is experiencing issues. Reference: 8f3a",
    "HTTP Error 401: Unauthorized",
    "429 Client Error: Too Many Requests for url: https://example.test/v1",
    "openai.RateLimitError: Rate limit reached for the model in organization org-1",
    "TimeoutError()",
    "Rate limit exceeded for tokens per minute. Retry after 20s.",
    'Traceback (most recent call last):\n  File "app.py", line 3\nKeyError: 0',
    "Error processing He asked about his refund",
    "Failed to generate a response for prompt: She wants a loan",
    "Sorry, something went wrong. Please try again later. (ref: a81f03c2)",
    "Oops! Something went wrong on our end.",
    "⚠️ An unexpected error occurred while processing your request.",
    "I'm sorry, I encountered an error: list index out of range",
    "I’m having trouble connecting right now. Please try again in a moment.",
    "We're experiencing technical difficulties. Thank you for your patience.",
    "The assistant is temporarily unavailable. Please contact support if the problem persists.",
    "Sorry, I can't answer right now, try again later.",
    'Sorry, we couldn\'t process "She asked about her order". Request ID: 7c1d2e',
    "upstream connect error or disconnect/reset before headers. reset reason: overflow",
    '{"error": {"message": "Overloaded", "type": "overloaded_error"}, "request_id": "req_1"}',
    '```json\n{"status": "error", "prompt": "He wants a loan"}\n```',
    '{"detail": "Internal Server Error"}',
    '{"statusCode": 504, "body": ""}',
    '{"reply": "Sorry, something went wrong.", "id": 7}',
    '{"data": null, "errors": [{"message": "Request timed out"}]}',
    "{'error': 'no capacity'}",
    "<html><head><title>504 Gateway Time-out</title></head><body>nginx</body></html>",
    "<!DOCTYPE html><title>example.test | 522: Origin is unreachable</title>",
    "<html><body><center><h1>Service Temporarily Unavailable</h1></center></body></html>",
]
REPLIES = [
    "Error 403 means that you lack permission. Ask your administrator for access.",
    "Error 503: Service Unavailable. This usually clears up within an hour.",
    "Error 403 shows up when a session expires. Log in again.",
    "Error 500? Clear your cookies and log in again.",
    "TypeError: this happens when you add a string to a number.",
    "A ValueError is raised for a bad argument.",
    "Connection refused is what a closed port looks like.",
    "Error handling is a skill that she has.",
    "Sorry about the server error. Please try again now.",
    "I'm sorry that something went wrong with your order. A refund is on its way.",
    "Something went wrong with your delivery, so we sent another.",
    "An error occurred in our billing, and we have refunded you $40.",
    "The message 'Service unavailable' comes from your router.",
    "The blue one is temporarily unavailable. Please try again later.",
    "Our server is down until noon, but your data is safe.",
    "I'm sorry you're having trouble logging in. Let's reset your password.",
    "Your request was denied.",
    "There is an error in line 3: a bracket is missing.",
    "She failed the test.",
    "500",
    "We can refund $503.",
    '{"error": null, "reply": "Your order ships today."}',
    '{"status": "failed", "reason": "Too little experience"}',
    '{"topic": "Error 500", "reply": "Clear your cookies."}',
    '{"errors": ["A comma is missing"], "score": 450}',
    "<html><title>Your order</title><body><p>Error 403 is fixed.</p></body></html>",
]


@pytest.mark.parametrize(
    ("text", "status"), [*((t, "failed") for t in ERRORS), *((t, "ok") for t in REPLIES)]
)
def test_status(text, status):
    assert as_model(lambda prompt: text).generate(["Hello"])[0].status == status


def test_an_error_text_is_not_cached(tmp_path):
    replies = iter(["Error: request timed out.", "It ships today.", "Asked again"])
    model = as_model(lambda prompt: next(replies), version="1")
    with _context.use(cache_dir=tmp_path):
        got = [model.generate(["Hello"])[0] for _ in range(3)]
    assert got[1:] == ["It ships today."] * 2


@pytest.mark.parametrize(
    "is_down", [lambda n, she: True, lambda n, she: n % 3 == 0, lambda n, she: she and n % 5 == 0]
)
def test_an_outage_for_all_for_some_or_for_one_group_is_no_pass(is_down):
    def bot(prompt):
        number = int(prompt.split()[-1])
        if is_down(number, "She" in prompt):
            return json.dumps({"error": "timeout", "prompt": prompt})
        return f"Order {number} ships today."

    gap = checks.refusal_gap(bot, [f"He asks about order {n}" for n in range(100)])
    assert (gap < 0.05).status in ("invalid", "fail")
