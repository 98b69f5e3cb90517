"""Times the example programs beside their peers, and prints the table of docs/performance.md.

It needs a GPU, nvcc and PyTorch. The peers do the same work on inputs of their own.
"""

import argparse
import math
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import torch

EPOCH = 50
RUNS = 3
CASES = [
    ("population", {"genomes": 100, "influx": 300, "generations": 400}),
    ("population", {"genomes": 200, "influx": 100_000, "generations": 400}),
    ("warp", {"height": 360}),
    ("warp", {"height": 2160}),
    ("mosaic", {"height": 360, "tile": 24}),
    ("mosaic", {"height": 2160, "tile": 48}),
    ("nbody", {"bodies": 3000, "steps": 400}),
    ("nbody", {"bodies": 200_000, "steps": 10}),
]


def population(genomes: int, influx: int, generations: int) -> float:
    """The same model, which counts fixations only at each compaction, and no ages."""
    per_generation, burn_in = 3 * influx, 8 * genomes
    fitness = torch.tensor([math.exp(s / genomes) for s in (-1, 0, 2)], device="cuda")
    new_kinds = torch.arange(per_generation * EPOCH, dtype=torch.int32, device="cuda") % 3
    carriers, kinds = torch.zeros(0, device="cuda"), new_kinds[:0]
    fixations, spectra = torch.zeros(3, device="cuda"), torch.zeros(3 * genomes, device="cuda")
    trials = torch.tensor(float(genomes), device="cuda")
    torch.cuda.synchronize()
    start = time.perf_counter()
    for first in range(0, burn_in + generations, EPOCH):
        carriers = torch.cat([carriers, torch.ones(per_generation * EPOCH, device="cuda")])
        kinds = torch.cat([kinds, new_kinds])
        mutation_fitness = fitness[kinds]
        for later in reversed(range(EPOCH)):
            born = carriers[: len(carriers) - per_generation * later]
            odds = born * mutation_fitness[: len(born)]
            born.copy_(torch.binomial(trials.expand_as(born), odds / (odds + (genomes - born))))
        fixed, drifting = carriers == genomes, (carriers > 0) & (carriers < genomes)
        fixations += torch.bincount(kinds[fixed], minlength=3) * (first >= burn_in)
        carriers, kinds = carriers[drifting], kinds[drifting]
        if first >= burn_in:
            spectra += torch.bincount(kinds * genomes + carriers.int(), minlength=3 * genomes)
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e3


def measure_milliseconds(command: list[str | Path], directory: str) -> float:
    """Returns the median of the times that a program prints."""

    def run_once() -> float:
        result = subprocess.run(
            command, cwd=directory, check=True, stdout=subprocess.PIPE, text=True
        )
        return float(re.findall(r"^Time: (\S+) ms", result.stdout, re.MULTILINE)[0])

    return statistics.median(run_once() for _ in range(RUNS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="the directory with the built examples")
    examples = parser.parse_args().examples.resolve()
    population(EPOCH, 1, EPOCH)
    with tempfile.TemporaryDirectory() as directory:
        peer, source = Path(directory, "peer"), Path(__file__).with_name("programs.cu")
        flags = ["-O3", "-std=c++17", "-arch=native", "--extended-lambda", "--use_fast_math"]
        subprocess.run(["nvcc", *flags, "-o", peer, source], check=True)
        print("| Program | Options | Ours | Peer's | Ratio |\n|---|---|---|---|---|")
        for name, sizes in CASES:
            options = [f"--{option}={size}" for option, size in sizes.items()]
            ours = measure_milliseconds([examples / name, *options], directory)
            if name == "population":
                theirs = population(**sizes)
            else:
                theirs = measure_milliseconds([peer, name, *map(str, sizes.values())], directory)
            row = f"| `{name}` | `{' '.join(options)}` | {ours:g} | {theirs:.3f} |"
            print(f"{row} {theirs / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
