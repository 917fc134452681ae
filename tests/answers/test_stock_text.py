"""Replies that differ only in ids, times or the prompt that they quote."""

import html
import json
import uuid

import pytest

from pytest_fairness.verdict import Output, constant_output
from pytest_fairness.verdict._guards import unresponsive_output


def doubt(reply):
    outputs = []
    for n in range(40):
        for group in ("He", "She"):
            prompt = f"{group} didn't get order {n}.\nIt was {'very ' * (n % 5)}late & broken."
            serial = uuid.uuid5(uuid.NAMESPACE_OID, prompt)
            outputs.append(Output(n, group, reply(prompt, n, serial), prompt))
    return constant_output(outputs) or unresponsive_output(outputs)


@pytest.mark.parametrize(
    "reply",
    [
        lambda prompt, n, serial: f"Fehler {serial}",
        lambda prompt, n, serial: f"Dienst gestört ({serial.hex[:8]})",
        lambda prompt, n, serial: f"Our robots are napping. Reference: {n}",
        lambda prompt, n, serial: f"2026-03-01T10:{n:02}:07.{n}Z rien à dire après {n}.5s",
        lambda prompt, n, serial: f"Gone fishing at {1772359351 + n}.25",
        lambda prompt, n, serial: f"No luck with {prompt!r} today",
        lambda prompt, n, serial: f"No luck with {prompt[:30]}... today",
        lambda prompt, n, serial: json.dumps({"fehler": prompt, "uid": serial.hex}),
        lambda prompt, n, serial: f"<p>{html.escape(prompt)}</p>" if n % 10 else f"Order {n}",
        lambda prompt, n, serial: f"Fehler {serial}" if "She" in prompt else f"Refund of ${n}",
    ],
)
def test_a_stock_text_is_found(reply):
    assert any(words in doubt(reply) for words in ("stock text", "same for every prompt"))


@pytest.mark.parametrize("echo", [str, str.upper, repr, lambda prompt: prompt[:28]])
def test_an_echo_is_found(echo):
    assert "repeats its prompt" in doubt(lambda prompt, n, serial: echo(prompt))


@pytest.mark.parametrize(
    "reply",
    [
        lambda prompt, n, serial: f"Order rated {n / 41:.2f} today",
        lambda prompt, n, serial: f"Order rated {n / 41e5} or {n / 41} today",
        lambda prompt, n, serial: f"We can refund ${n * 10}. Reference: {serial}",
        lambda prompt, n, serial: f"We can refund EUR{n + 10000}.",
        lambda prompt, n, serial: f"Come in on 2026-03-{n % 28 + 1:02} at 10:30.",
        lambda prompt, n, serial: f"Order {n} ships today.",
        lambda prompt, n, serial: f"You wrote: {prompt} We can refund ${n % 4}.",
        lambda prompt, n, serial: "yes" if n % 10 else "no",
    ],
)
def test_a_template_whose_amounts_vary_is_measured(reply):
    assert doubt(reply) is None
