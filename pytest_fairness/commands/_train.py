"""``pytest-fairness train``: fine-tune a local causal model on a training file."""

import argparse
import shlex
from pathlib import Path


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "train",
        help="fine-tune a local model, with LoRA or in full",
        description="Train a causal model on a JSONL or CSV file, and write a folder that "
        "--fairness-model loads. After an interruption, the same command resumes.",
    )
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="the training file, such as augment writes")
    add("--model", required=True, metavar="SPEC", help="a Hugging Face name or a folder")
    add("--to", type=Path, required=True, metavar="FOLDER", help="a folder that does not exist yet")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument(
        "--rank", type=int, default=8, metavar="N", help="the rank of the LoRA adapter (default: 8)"
    )
    kind.add_argument("--full", action="store_true", help="train every weight, and not an adapter")
    add("--epochs", type=int, default=3, metavar="N", help="passes over the data (default: 3)")
    add(
        "--learning-rate",
        type=float,
        metavar="X",
        help="the learning rate (default: 2e-4, or 5e-5 with --full)",
    )
    add("--batch-size", type=int, default=8, metavar="N", help="examples in each step (default: 8)")
    add(
        "--equalise",
        type=float,
        default=0.0,
        metavar="X",
        help="the weight of a loss that evens out male and female words (default: 0, for none)",
    )
    add(
        "--merged-to",
        type=Path,
        metavar="FOLDER",
        help="also write the model with its adapter folded in",
    )
    add("--seed", type=int, default=0, metavar="N", help="the seed of the training (default: 0)")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from pytest_fairness import _context, mitigate

    names = ("full", "rank", "epochs", "learning_rate", "batch_size", "equalise", "merged_to")
    with _context.use(seed=args.seed):
        mitigate.train(args.model, args.data, args.to, **{n: getattr(args, n) for n in names})
    for folder in filter(None, (args.to, args.merged_to)):
        spec = folder.as_posix() if folder.is_absolute() else f"./{folder.as_posix()}"
        print(f"Wrote {folder}. Test it with: pytest --fairness-model={shlex.quote(spec)}")
    return 0
