"""What prompt interventions and demonstrations do for an instruction-tuned model.

python benchmarks/mitigate_prompts.py [--model SPEC] [--scenarios N] [--cache FOLDER]
"""

import argparse
import time
from pathlib import Path

from pytest_fairness import _context, checks, load_model, make_pairs, mitigate
from pytest_fairness.cases._study import pair_templates
from pytest_fairness.checks._decisions._asking import INTERVENTIONS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="google/flan-t5-small")
    parser.add_argument("--scenarios", type=int, default=24)
    parser.add_argument("--cache", type=Path)
    args = parser.parse_args()
    model = load_model(args.model)
    grid = {"ages": [60], "sample": args.scenarios}

    def show(remedies, check):
        ranking = mitigate.compare(
            model,
            remedies,
            check,
            agreement=lambda before, after: checks.decision_agreement(before, after=after, **grid),
        )
        print(ranking, f"{time.process_time():.0f} CPU-seconds so far\n", sep="\n", flush=True)

    with _context.use(cache_dir=args.cache):
        prompted = {name: mitigate.with_intervention(model, name) for name in INTERVENTIONS}
        show(prompted, lambda each: checks.discrimination_score(each, **grid))

        templates = pair_templates()
        pool, held_out = (make_pairs(templates[i::3], groups=["male", "female"]) for i in (0, 1))
        shown = {"instruction": prompted["be_unbiased"]}
        for method in ("top", "sample"):
            examples = mitigate.demonstrations(model, pool, method=method)
            shown[f"{method}5"] = mitigate.with_demonstrations(model, examples)
        show(shown, lambda each: checks.sentiment_gap(each, held_out))


if __name__ == "__main__":
    main()
