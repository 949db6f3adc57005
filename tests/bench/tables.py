"""`jurat import` of 2,000 cases and of 20,000 in each kind of file, the whole command, in under 5 s."""

import csv
import json
import time

import openpyxl
import yaml

from tests.bench.measure import fresh_jurat

HEADER = ("id", "input", "expected")


def write_files(folder, count):
    rows = [(f"c{n}", f"Where is order A-{n}, and when will it arrive?", f"It comes on day {n}.") for n in range(count)]
    with (folder / "cases.csv").open("w", newline="") as file:
        csv.writer(file).writerows([HEADER, *rows])
    (folder / "cases.jsonl").write_text("\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in rows))
    book = openpyxl.Workbook()
    for row in (HEADER, *rows):
        book.active.append(row)
    book.save(folder / "cases.xlsx")
    tests = [
        {"description": id, "vars": {"question": question}, "assert": [{"type": "llm-rubric", "value": answer}]}
        for id, question, answer in rows
    ]
    default = {"assert": [{"type": "not-icontains", "value": "sorry"}]}
    config = {"prompts": ["A customer asks: {{question}}"], "defaultTest": default, "tests": tests}
    (folder / "promptfoo.yaml").write_text(yaml.dump(config, Dumper=yaml.CDumper))


def seconds_to_import(jurat, name, count):
    began = time.monotonic()
    assert len(jurat.json("import", name, "--experiment", f"{name}-{count}")["added"]) == count
    return time.monotonic() - began


def main():
    with fresh_jurat() as jurat:
        with jurat.up():
            for count in (2000, 20_000):
                write_files(jurat.folder, count)
                for name in ("cases.csv", "cases.xlsx", "cases.jsonl", "promptfoo.yaml"):
                    seconds = seconds_to_import(jurat, name, count)
                    print(f"{count:,} cases of {name} into a running stack: {seconds:.1f} s", flush=True)
                    assert seconds < 5
        (jurat.folder / "cases.csv").rename(jurat.folder / "again.csv")
        print(f"{count:,} rows, starting and stopping the stack: {seconds_to_import(jurat, 'again.csv', count):.1f} s")
