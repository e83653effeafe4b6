"""Versions of stored formats, and the steps that upgrade older files on reading."""

import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from spades_env.errors import SpadesError

type Document = dict[str, Any]


@dataclass(frozen=True)
class StoredFormat:
    """One kind of stored file. Its version starts at 1, and each upgrade step adds 1.

    >>> note_format = StoredFormat("note", (lambda old: {"text": old["body"]},))
    >>> note_format.upgrade({"version": 1, "body": "hello"})
    {'text': 'hello', 'version': 2}
    """

    name: str
    upgrade_steps: tuple[Callable[[Document], Document], ...] = ()
    """Step `i` converts a document from version `i + 1` to `i + 2`, without modifying it."""

    @property
    def version(self) -> int:
        """The version that this release writes."""
        return len(self.upgrade_steps) + 1

    def upgrade(self, document: Document) -> Document:
        """Convert a parsed file to the current version.

        Raises:
            SpadesError: If `document["version"]` is missing, invalid or from a newer release.
        """
        version = document.get("version")
        if type(version) is not int or version < 1:
            raise SpadesError(
                f"the {self.name} format version must be an integer from 1 to {self.version}, "
                f"not {reprlib.repr(version)}"
            )
        if version > self.version:
            raise SpadesError(
                f"a newer release wrote it ({self.name} format version {version}; this release "
                f"reads up to {self.version}): upgrade the package"
            )
        for step in self.upgrade_steps[version - 1 :]:
            document = step(document)
        return document | {"version": self.version}
