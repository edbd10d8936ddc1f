"""10,000 calls at a concurrency of 100, with the server killed and restarted midway."""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from support.soak import soak

CALLS, CONCURRENCY = 10_000, 100


def main():
    print(f"{CALLS:,} calls, {CONCURRENCY} at a time; peak descriptors, and memory, by quarter.\n")
    print(
        "| Protocol | Answered | Errors | Wrong | Ran twice | Descriptors | Memory, MiB | Seconds |"
    )
    print("|---|--:|---|--:|--:|--:|--:|--:|")
    for generation in ("2026", "2025"):
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            run = soak(Path(folder), calls=CALLS, concurrency=CONCURRENCY, generation=generation)
            outcome = asyncio.run(run)
        cells = [
            generation,
            outcome.answered,
            ", ".join(f"{count} {name}" for name, count in outcome.errors.items()),
            outcome.wrong_answers,
            outcome.ran_twice,
            ", ".join(map(str, outcome.descriptors)),
            ", ".join(f"{size / 2**20:.0f}" for size in outcome.memory),
            f"{time.monotonic() - start:.0f}",
        ]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
