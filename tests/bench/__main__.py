"""Run the named benchmarks, or all. Each is a module here with a `main`."""

import sys
from importlib import import_module
from pathlib import Path

modules = [file.stem for file in sorted(Path(__file__).parent.glob("[a-z]*.py")) if "\ndef main(" in file.read_text()]
for name in sys.argv[1:] or modules:
    benchmark = import_module(f"tests.bench.{name}")
    print(f"\n{name}: {benchmark.__doc__}", flush=True)
    benchmark.main()
