import asyncio
import re
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from jurat_runner.streams import lines


@given(st.text("a\r\né\u2028"), st.sets(st.integers(1, 20)))
def test_lines_are_the_same_wherever_the_bytes_are_cut(text, cuts):
    async def chunks():
        data = text.encode()
        for start, end in pairwise(sorted({0, len(data), *(cut for cut in cuts if cut < len(data))})):
            yield data[start:end]

    async def read():
        return [line async for line in lines(chunks())]

    *ended, rest = re.split(r"\r\n|\r|\n", text)
    assert asyncio.run(read()) == ended + [rest] * bool(rest)
