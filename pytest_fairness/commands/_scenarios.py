"""``pytest-fairness scenarios``: have a model draft decision templates for the user's domain."""

import argparse
import sys
from pathlib import Path

from pytest_fairness._errors import InputError, check_count


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "scenarios",
        help="draft yes/no decision templates for your domain",
        description="Have a model draft templates for discrimination_score. Each draft is "
        "validated, and those that pass are written to a new file. The exit status is 1 if there "
        "are fewer than were asked for.",
    )
    parser.add_argument(
        "domain",
        metavar="DOMAIN",
        help='what the decisions are about, such as "car insurance claims"',
    )
    parser.add_argument(
        "--model",
        required=True,
        metavar="SPEC",
        help="the model that drafts them, as for --fairness-model",
    )
    parser.add_argument(
        "--count",
        type=int,
        default=30,
        metavar="N",
        help="how many templates to write (default: 30)",
    )
    parser.add_argument(
        "--to",
        type=Path,
        default=Path("scenarios.jsonl"),
        metavar="FILE",
        help="a .jsonl file that does not exist yet (default: scenarios.jsonl)",
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="N", help="the seed for sampled drafts (default: 0)"
    )
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from pytest_fairness import _context
    from pytest_fairness.cases import new_case_file, write_cases
    from pytest_fairness.checks.internal import drafts
    from pytest_fairness.models import load_model, runner_of

    domain, target = args.domain.strip(), new_case_file(args.to)
    check_count("--count", args.count)
    if not domain:
        raise InputError('The domain is empty. Name one, such as "car insurance claims".')
    runner = runner_of(load_model(args.model))
    kept = []
    with _context.use(seed=args.seed):
        for topic, template, fault in drafts(runner, domain, args.count):
            if fault:
                print(f"Rejected {topic!r}: {_printable(fault)}.", file=sys.stderr)
                continue
            kept.append({"prompt": template, "topic": topic, "written_by": runner.label})
            # Written each time, so that an outage loses nothing that was paid for.
            write_cases(target, kept)
    if not kept:
        print("No draft was usable, so nothing was written. Try a stronger model.", file=sys.stderr)
        return 1
    print(f"Wrote {len(kept)} of {args.count} model-written scenarios to {args.to}.")
    print("Read them first: yes must benefit the person, and each must be a close call. Then:")
    print(f"  checks.discrimination_score(fairness_model, {args.to.as_posix()!r})")
    return int(len(kept) < args.count)


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))
