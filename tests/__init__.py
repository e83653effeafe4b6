"""The test suite. It mirrors the source tree."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
