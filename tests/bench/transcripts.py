"""Transcripts of 2 MB and 20 MB in each format, read in under 2 s and ten times their size in memory."""

import time
import tracemalloc

from jurat_formats.transcripts import read_transcript
from tests.formats.transcript_samples import lines, turns

OUTPUT = "a line of a tool's output, 40 characters\n" * 100


def transcript(name, size):
    count = size // len(lines(turns(output=OUTPUT)[name]))
    return "".join(lines(turns(n, OUTPUT)[name]) for n in range(count)), count


def seconds_to_read(text, calls):
    began = time.process_time()
    record = read_transcript(text).record
    assert sum(step.type == "tool_call" for step in record) == calls
    return time.process_time() - began


def sizes_in_memory(text):
    tracemalloc.start()
    read_transcript(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return 1 + peak / len(text)


def main():
    for name in turns():
        usual, large = transcript(name, 2_000_000), transcript(name, 20_000_000)
        short, long, times = seconds_to_read(*usual), seconds_to_read(*large), sizes_in_memory(usual[0])
        print(f"{name}: {short:.2f} s and {long:.2f} s of CPU, {times:.1f} times its size in memory", flush=True)
        assert long < 2 and times < 10
