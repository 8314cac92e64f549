"""Scores a chain on recorded failures: score.py MULLIGAN [SAMPLES.jsonl [CHAIN]]."""
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

SAMPLES = Path(__file__).resolve().parents[1] / "samples/failures.jsonl"


def verdicts(mulligan, samples=SAMPLES, chain="default"):
    """Yields each sample with its verdict and how that rates."""
    cases = [json.loads(line) for line in Path(samples).read_text().splitlines()]
    lines = subprocess.run(
        [mulligan, "decide", "--chain", chain],
        check=True,
        capture_output=True,
        text=True,
        input="".join(json.dumps({**case, "memory_mb": 1024}) + "\n" for case in cases),
    )
    for case, verdict in zip(cases, map(json.loads, lines.stdout.splitlines()), strict=True):
        said = "memory" if verdict["memory_mb"] else verdict["action"]
        yield case, verdict, "right" if said == case[
            "expect"
        ] else "abstains" if said == "default" else "wrong"


def report(*arguments):
    decidable = [
        (case, rating) for case, _, rating in verdicts(*arguments) if case["expect"] != "unknown"
    ]
    total, ratings = len(decidable), Counter(rating for _, rating in decidable)
    blind = sum(case["expect"] == "retry" for case, _ in decidable)
    print(f"  {total} decidable failures")
    print(
        "  the chain:    "
        + ", ".join(
            f"{ratings[rating]} {rating} ({ratings[rating] / total:.1%})"
            for rating in ("right", "wrong", "abstains")
        )
    )
    print(f"  always retry: {blind} right ({blind / total:.1%}), {total - blind} wrong")


if __name__ == "__main__":
    report(*sys.argv[1:])
