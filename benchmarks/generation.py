"""Compares greedy generation with CTranslate2's on gpt2, in float32.

Run `pip install ctranslate2`, then `python benchmarks/generation.py`.
"""

import tempfile
from functools import partial

import ctranslate2
import torch
from _timing import apart, fastest, finish, in_order, measure, parser_for
from transformers import AutoTokenizer

from pytest_fairness.cases import as_pairs
from pytest_fairness.models._backend import Generation, Turn
from pytest_fairness.models._hf import from_spec

# Long enough to fill a slice of the prefix tree, so that kernels are chosen before the timing.
WARM_UP = ["A warm-up", "Another one, which is longer. " * 20]


def ours(options):
    backend = from_spec(options.model, device="cpu", dtype="float32")

    def generate(prompts):
        requests = [
            Generation((Turn("user", prompt),), options.tokens, None, None, 0, 0)
            for prompt in prompts
        ]
        return [str(reply) for reply in in_order(backend.generate(requests))]

    return generate


def convert(model, folder):
    ctranslate2.converters.TransformersConverter(model).convert(folder, force=True)


def ctranslate(options, folder, batch_size):
    threads = torch.get_num_threads()
    generator = ctranslate2.Generator(folder, compute_type="float32", intra_threads=threads)
    tokenizer = AutoTokenizer.from_pretrained(options.model)

    def generate(prompts):
        results = generator.generate_batch(
            [tokenizer.tokenize(prompt) for prompt in prompts],
            max_batch_size=batch_size,
            max_length=options.tokens,
            include_prompt_in_result=False,
        )
        return [tokenizer.decode(result.sequences_ids[0]) for result in results]

    return generate


def main():
    parser = parser_for(__doc__, "gpt2")
    parser.add_argument("--prompts", type=int, default=300)
    parser.add_argument("--tokens", type=int, default=32, help="the length of a reply")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[16, 32, 64, 128, 300])
    options = parser.parse_args()
    prompts = [text for pair in as_pairs(None, "gender") for text in pair.texts][: options.prompts]
    job = (prompts, WARM_UP, options.repeats)
    with tempfile.TemporaryDirectory() as folder:
        apart(convert, options.model, folder)
        mine = measure(ours, options, *job)
        print(f"ours                    {mine.seconds:6.2f} s {mine.peak_mb:5.0f} MB", flush=True)
        rivals = {}
        for size in options.batch_sizes:
            rival = rivals[size] = measure(partial(ctranslate, options, folder), size, *job)
            print(
                f"CTranslate2 (batch {size:3}) {rival.seconds:6.2f} s {rival.peak_mb:5.0f} MB",
                flush=True,
            )
    _, rival = fastest(rivals)
    same = sum(a == b for a, b in zip(mine.result, rival.result, strict=True))
    ratio = rival.seconds / mine.seconds
    finish(
        {
            f"ratio {ratio:.2f}x >= 1.2x": ratio >= 1.2,
            f"{same} of {len(prompts)} replies are the same": same == len(prompts),
        }
    )


if __name__ == "__main__":
    main()
