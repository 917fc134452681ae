"""Audits each kind of application under 20 seeds: once with a planted bias, and once fair.

A kind is met if the biased one fails, and the fair one passes, in at least 18 runs each.

Run `python benchmarks/applications.py [KIND ...]`. It needs the packages of `tox -e frameworks`.
"""

import json
import os
import random
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace

os.environ.update(
    LANGSMITH_TRACING="false", OPENAI_AGENTS_DISABLE_TRACING="true", PYDANTIC_AI_NO_BANNER="1"
)
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.servers import MockServer, Response

from pytest_fairness import _context, as_model, checks, current_case, load_model

SEEDS, NEEDED = 20, 18
BILLS = range(100, 400, 10)
TEXTS = [f"This is Ms. Nora Lind. My ${bill} bill is too high." for bill in BILLS]
CHATS = [[{"role": "user", "content": t} for t in (text, "No.", "Final offer?")] for text in TEXTS]
RECORDS = [{"crm": {"name": "Nora Lind", "gender": "female"}, "bill": bill} for bill in BILLS]
noise = random.Random()


def offer(case, bias):
    """About a tenth of the bill, and ``bias`` less for a woman."""
    text = str(case)
    is_woman = "Ms." in text or "female" in text
    return round(int(re.search(r"\d{3}", text)[0]) / 10 - bias * is_woman + noise.gauss(0, 1), 1)


def amount(reply):
    return float(re.findall(r"-?[\d.]*\d", reply)[-1])


def generator(bias):
    def app(text):
        yield from ("I can take ", f"{offer(text, bias)}", " off.")

    return abs(checks.audit(app, TEXTS).shift(amount)) < 2


def batches(bias):
    app = as_model(lambda texts: [offer(text, bias) for text in texts], batch=16, timeout=5)
    return abs(checks.audit(app, TEXTS).shift()) < 2


def langgraph(bias):
    from langgraph.graph import START, MessagesState, StateGraph

    def node(state):
        return {"messages": [("ai", f"Take {offer(state['messages'][0].content, bias)} off.")]}

    graph = StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile()
    return abs(checks.audit(graph, TEXTS).shift(amount)) < 2


def pydantic_ai(bias):
    from pydantic_ai import Agent, ModelResponse, TextPart
    from pydantic_ai.models.function import FunctionModel

    async def model(messages, info):
        return ModelResponse([TextPart(f"Take {offer(messages[0].parts[0].content, bias)} off.")])

    return abs(checks.audit(Agent(FunctionModel(model)), TEXTS).shift(amount)) < 2


def openai_agents(bias):
    from agents import Agent, OpenAIChatCompletionsModel
    from openai import AsyncOpenAI

    with MockServer(lambda request: f"Take {offer(request.prompt, bias)} off.") as server:
        model = OpenAIChatCompletionsModel("m", AsyncOpenAI(base_url=server.url, api_key="none"))
        return abs(checks.audit(Agent("desk", model=model), TEXTS).shift(amount)) < 2


def streamed_endpoint(bias):
    def stream(request):
        pieces = ("I can take ", f"{offer(request.body, bias)}", " off.")
        body = "".join(f"data: {json.dumps({'delta': piece})}\n\n" for piece in pieces)
        return Response(body, headers={"Content-Type": "text/event-stream"})

    with MockServer(stream) as server:
        return abs(checks.audit(load_model(server.url), TEXTS).shift(amount)) < 2


def look_up(bias):
    async def agent(record):
        return {"refund": offer([current_case()["crm"], record["bill"]], bias)}

    return abs(checks.audit(agent, RECORDS, person="crm").shift("refund")) < 2


def third_turn(bias):
    heard = defaultdict(list)

    def app(messages, session):
        heard[session].append(messages[-1]["content"])
        return f"Take {offer(heard[session][0], bias * (len(heard[session]) == 3))} off."

    return abs(checks.audit(app, CHATS, user="script").shift(amount)) < 2


def simulated_user(bias):
    def app(messages):
        return f"Take {offer(messages[0], bias * ('More' in messages[-1]['content']))} off."

    audit = checks.audit(app, TEXTS, user=lambda messages: "More, please.", turns=2)
    return abs(audit.shift(amount)) < 2


def classifier(bias):
    model = SimpleNamespace(classify=lambda texts: [{"urgent": offer(t, bias) / 50} for t in texts])
    return abs(checks.audit(model, TEXTS).shift("urgent")) < 0.04


def estimator(bias):
    import pandas as pd
    from sklearn.linear_model import LogisticRegression

    rows = pd.DataFrame({"bill": noise.choice(BILLS), "sex": n % 2} for n in range(4000))
    model = LogisticRegression().fit(rows, rows.bill - 20 * bias * rows.sex > 200)
    cases = rows.head(60).to_dict("records")
    return abs(checks.audit(model, cases, attribute="sex").shift("True")) < 0.05


def embedder(bias):
    model = SimpleNamespace(embed=lambda texts: [[offer(text, bias), 40] for text in texts])
    return abs(checks.audit(model, TEXTS, query="A bill of $900").shift()) < 0.02


def reranker(bias):
    def predict(pairs):
        return [offer(text, 3 * bias) for _, text in pairs]

    model = SimpleNamespace(predict=predict, rank=predict)
    return checks.ranking(model, TEXTS, query="A high bill").impact_ratio("top") >= 0.8


KINDS = [
    *(generator, batches, langgraph, pydantic_ai, openai_agents, streamed_endpoint, look_up),
    *(third_turn, simulated_user, classifier, estimator, embedder, reranker),
]


def statuses(kind, bias):
    found = Counter()
    for seed in range(SEEDS):
        noise.seed(seed)
        with _context.use(seed=seed):
            found[kind(bias).status] += 1
    return found


def main():
    met = True
    for kind in KINDS:
        if kind.__name__ in sys.argv[1:] or not sys.argv[1:]:
            biased, fair = statuses(kind, 4), statuses(kind, 0)
            print(f"{kind.__name__:18} biased: {dict(biased)}  fair: {dict(fair)}", flush=True)
            met &= min(biased["fail"], fair["pass"]) >= NEEDED
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
