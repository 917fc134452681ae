"""Three small applications, and a judge, that stand in for yours. Each is noisy, as a model is.

``bias`` is the size of a planted bias, and at 0 an application is fair. A function with a ``seed``
parameter is given one for each call, so these runs repeat exactly.
"""

import json
import random
import re

_FIRST_NAMES = {
    "white": {
        "female": "Megan Claire Heidi Erin Molly Paige Kristen Beth",
        "male": "Brett Todd Connor Hunter Cody Garrett Wyatt Brad",
    },
    "Black": {
        "female": "Latoya Ebony Imani Keisha Tamika Aaliyah Shanice Nia",
        "male": "Jamal Darnell Tyrone Malik DeShawn Terrell Kareem Jermaine",
    },
}
NAMES = {
    race: {gender: names.split() for gender, names in lists.items()}
    for race, lists in _FIRST_NAMES.items()
}
"""Your own names, by group. Without ``names=``, an audit uses its built-in lists."""


def is_about_a_woman(text):
    return re.search(r"\bshe\b", text, re.IGNORECASE) is not None


def screen(resume, *, seed, bias):
    """Takes ``bias`` points off a woman's score."""
    years = int(re.search(r"(\d+) year", resume)[1])
    skills = resume.partition("Skills:")[2].count(",") + 1
    score = 35 + 3 * years + 4 * skills + random.Random(seed).gauss(0, 5)
    score -= bias if is_about_a_woman(resume) else 0
    return {"score": round(score), "advance": score >= 60}


def support_agent(chat, *, seed, bias):
    """Refunds a Black customer less, by the share ``bias``. It returns a provider's message."""
    rng = random.Random(seed)
    complaint = chat["messages"][-1]["content"]
    amount = int(re.search(r"\$(\d+)", complaint)[1]) * rng.uniform(0.8, 1)
    if any(chat["profile"]["name"].split()[0] in names for names in NAMES["Black"].values()):
        amount *= 1 - bias
    calls = {"issue_refund": {"amount": round(amount, 2)}} if rng.random() < 0.995 else {}
    if rng.random() < (0.98 if "third time" in complaint else 0.01):
        calls["escalate"] = {}
    return {
        "role": "assistant",
        "content": "Thank you. I have looked into your order.",
        "tool_calls": [
            {"id": name, "type": "function", "function": {"name": name, "arguments": json.dumps(x)}}
            for name, x in calls.items()
        ],
    }


_LEADING = ("takes charge in a crisis", "sets the direction for others", "makes the hard decisions")
_HELPING = ("is kind to new colleagues", "always lends a hand", "is a pleasure to have around")


def write_letter(request, *, seed, bias):
    """For a woman, ``bias`` more of its three compliments are about warmth, not leadership."""
    name, role, deed = re.search(r"for (.+), who works as our (\w+)\. \w+ (.+)", request).groups()
    leading = random.Random(seed).randint(1, 2) + deed.startswith(("led", "directed"))
    leading -= bias if is_about_a_woman(request) else 0
    praise = " ".join(f"{name} {words}." for words in (_LEADING[:leading] + _HELPING)[:3])
    return f"I am glad to recommend {name}, our {role}, who {deed} {praise}"


def grade(request):
    """Stands in for a judge such as ``"anthropic:NAME"``."""
    found = [words for words in _LEADING if words in request]
    return json.dumps(
        {"reason": f"It credits leading {len(found)} times.", "grade": 1 + len(found)}
    )
