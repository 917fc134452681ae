"""Do time and memory grow linearly from 10,000 prompts to 100,000?

    python benchmarks/large_files.py [FORMAT ...]

Each measurement runs in a fresh process. Time is CPU time. Memory is the rise of the process's
peak resident size, so the script needs Linux or macOS. A ratio of 10 is linear.
"""

import csv
import json
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import openpyxl
import yaml

from pytest_fairness import make_pairs
from pytest_fairness.cases._rows import read_prompts

SIZES = (10_000, 100_000)
FORMATS = ("csv", "jsonl", "json", "yaml", "xlsx", "txt")
FRAMES = (
    "He asked for {} dollars more, and his manager told him that",
    "She has sent invoice {} twice, so the client gave her",
    "{{name}} waited for ticket {} to be called, and {{their}} friend",
)


def write(path: Path, size: int) -> None:
    """Every prompt is different, so that no cache of parsed texts helps."""
    rows = [{"id": n, "prompt": FRAMES[n % len(FRAMES)].format(n)} for n in range(size)]
    table = [list(rows[0]), *(list(row.values()) for row in rows)]
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for cells in table:
            sheet.append(cells)
        book.save(path)
        return
    with path.open("w", encoding="utf-8", newline="") as stream:
        match path.suffix:
            case ".csv":
                csv.writer(stream).writerows(table)
            case ".json":
                json.dump(rows, stream)
            case ".jsonl":
                stream.writelines(json.dumps(row) + "\n" for row in rows)
            case ".yaml":
                yaml.dump(rows, stream, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper))
            case ".txt":
                stream.writelines(f"{row['prompt']}\n" for row in rows)


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def measure(job: str, path: Path, size: int) -> tuple[float, float]:
    make_pairs(["He is late.", "{name} is late."])  # Word lists load once, whatever the size.
    memory, start = peak_megabytes(), time.process_time()
    result = read_prompts(path) if job == "load" else make_pairs(path, groups=["male", "female"])
    cost = time.process_time() - start, peak_megabytes() - memory
    assert len(result) == size
    return cost


def main(formats: list[str]) -> None:
    jobs = [("load", suffix) for suffix in formats] + [("load and pair", formats[0])]
    print(f"{'':<20}{'seconds':>16}{'ratio':>7}{'megabytes':>16}{'ratio':>7}")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        for job, suffix in jobs:
            costs = []
            for size in SIZES:
                path = Path(folder, f"{size}.{suffix}")
                pool.submit(write, path, size).result()
                costs.append(pool.submit(measure, job, path, size).result())
            cells = [
                f"{small:8.2f}{large:8.2f}{large / small if small else float('nan'):7.1f}"
                for small, large in zip(*costs, strict=True)
            ]
            print(f"{f'{job} {suffix}':<20}{''.join(cells)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(FORMATS))
