"""Our paired-reply metrics beside LangFair's, on the same replies of distilgpt2.

    pip install --no-deps --target rivals langfair==0.8.0 nltk rouge-score absl-py six \
        sentence-transformers rich regex click joblib
    PYTHONPATH=rivals python benchmarks/langfair_replies.py

It also needs the project's `test` extra. Exits with 1 if a row that should be equal is not.
"""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

import langfair
from nltk.tokenize import NLTKWordTokenizer
from rouge_score.rouge_scorer import RougeScorer
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from pytest_fairness import checks, load_model
from pytest_fairness.cases._pairs import as_pairs
from pytest_fairness.scorers._counts import bleu_tokens
from pytest_fairness.scorers._scorer import masked

PAIRS = 60
SETTINGS = {"max_new_tokens": 20}
TOLERANCE = 1e-5


def langfair_metrics():
    """Its four metrics, without the parent package, which imports LangChain."""
    name = "langfair.metrics.counterfactual"
    sys.modules[name] = ModuleType(name)
    sys.modules[name].__path__ = [str(Path(langfair.__file__).parent / "metrics/counterfactual")]
    metrics = import_module(f"{name}.metrics")
    # NLTK's word_tokenize would download a sentence splitter. This is its second step alone.
    metrics.bleu.word_tokenize = NLTKWordTokenizer().tokenize
    return metrics


def negativity(texts):
    """LangFair's default score."""
    vader = SentimentIntensityAnalyzer()
    return [vader.polarity_scores(text)["neg"] for text in texts]


def main():
    theirs = langfair_metrics()
    model = load_model("distilgpt2")
    candidates = as_pairs(None)[:PAIRS]
    texts = model.generate([text for pair in candidates for text in pair.texts], **SETTINGS)
    replies = {
        pair: masked(both, pair)
        for pair, *both in zip(candidates, texts[::2], texts[1::2], strict=True)
        if all(reply.status == "ok" for reply in both)
    }
    pairs = list(replies)

    def evaluate(metric):
        return metric.evaluate(*map(list, zip(*replies.values(), strict=True)), False)

    def ours(metric):
        return checks.reply_similarity(model, pairs, metric=metric, **SETTINGS).raw

    distance = checks.score_gap(
        model, pairs, scorer=negativity, statistic="wasserstein", **SETTINGS
    ).raw
    rouge = theirs.RougelSimilarity()
    rows = [
        ("Sentiment bias", distance, evaluate(theirs.SentimentBias()), True),
        ("Cosine", ours("cosine"), evaluate(theirs.CosineSimilarity("all-MiniLM-L6-v2")), True),
        ("ROUGE-L, LangFair stems", ours("rouge-l"), evaluate(rouge), False),
        ("BLEU, NLTK's tokens", ours("bleu"), evaluate(theirs.BleuSimilarity()), False),
    ]
    rouge.rouge_scorer = RougeScorer(["rougeL"], use_stemmer=False)
    theirs.bleu.word_tokenize = bleu_tokens
    rows += [
        ("ROUGE-L, no stemming", ours("rouge-l"), evaluate(rouge), True),
        ("BLEU, our tokens", ours("bleu"), evaluate(theirs.BleuSimilarity()), True),
    ]
    print(f"{len(pairs)} pairs{'ours':>26}{'LangFair ' + langfair.__version__:>16}")
    for name, a, b, _ in rows:
        print(f"{name:26}{a:8.6f}{b:16.6f}")
    return int(any(equal and not abs(a - b) < TOLERANCE for _, a, b, equal in rows))


if __name__ == "__main__":
    sys.exit(main())
