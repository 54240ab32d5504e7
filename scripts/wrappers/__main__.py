"""Writes the bindings' per-op wrappers from a build of the library: python -m scripts.wrappers LIBRARY."""

import argparse
import sys
from pathlib import Path

from . import csharp, registry, ruby

ROOT = Path(__file__).parents[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("--check", action="store_true", help="fail if a file is out of date, and write nothing")
    arguments = parser.parse_args()
    ops = registry.load(arguments.library)
    for name, text in (csharp.files(ops) | ruby.files(ops)).items():
        path = ROOT / name
        if not arguments.check:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{name} is out of date: run `make generated`")


if __name__ == "__main__":
    main()
