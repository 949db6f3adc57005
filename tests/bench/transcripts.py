"""A 20 MB transcript of each format, read in under 2 s and ten times its size in memory."""

import time
import tracemalloc

from jurat_formats.transcripts import read_transcript
from tests.formats.transcript_samples import lines, turns

OUTPUT = "a line of a tool's output, 40 characters\n" * 100


def main(size=20_000_000):
    for name, sample in turns(output=OUTPUT).items():
        count = size // len(lines(sample))
        text = "".join(lines(turns(n, OUTPUT)[name]) for n in range(count))
        began = time.monotonic()
        record = read_transcript(text).record
        seconds = time.monotonic() - began
        assert sum(step.type == "tool_call" for step in record) == count
        tracemalloc.start()
        read_transcript(text)
        times = 1 + tracemalloc.get_traced_memory()[1] / len(text)
        tracemalloc.stop()
        print(f"{name}: {len(record):,} steps in {seconds:.2f} s, {times:.1f} times its size in memory", flush=True)
        assert seconds < 2 and times < 10
