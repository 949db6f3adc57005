"""`jurat import` of 20,000 rows, the whole command, in under 5 s."""

import time

from tests.bench.measure import fresh_jurat


def main(rows=20_000):
    table = "id,input,expected\n" + "".join(f"c{n},What is {n} plus one?,It is {n + 1}.\n" for n in range(rows))
    with fresh_jurat() as jurat:
        jurat.write(table, "cases.csv")

        def seconds_into(experiment):
            began = time.monotonic()
            done = jurat("import", "cases.csv", "--experiment", experiment)
            assert done.returncode == 0 and f'"c{rows - 1}"' in done.stdout, done.stderr
            return time.monotonic() - began

        with jurat.up():
            running = seconds_into("one")
        print(f"{rows:,} rows into a running stack: {running:.1f} s", flush=True)
    with fresh_jurat() as jurat:
        jurat.write(table, "cases.csv")
        jurat.json("experiments", "list")
        starting = seconds_into("one")
        print(f"{rows:,} rows, starting and stopping the stack: {starting:.1f} s", flush=True)
    assert running < 5 and starting < 5
