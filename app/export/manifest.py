"""An export's package.json: recognising one, and merging a new one into the user's copy."""

import json
import re
from typing import Any

import orjson

MANIFEST_FILE = "package.json"
METADATA_KEY = "spades"
METADATA_FIELDS = {"version", "rules", "levels"}  # The part of the model's metadata under that key.
_LICENSE_KEY = "license"
_USER_KEYS = {"name", "version", "description"}  # Only the first export sets them.
_OBSOLETE_ENTRIES = {"dependencies": "onnxruntime-web", "imports": "#runtime"}  # Of release 0.2.0.


def is_export_manifest(text: str) -> bool:
    """Whether `text` holds an export's metadata. Raises `ValueError` if it is not JSON."""
    manifest = orjson.loads(text)
    metadata = manifest.get(METADATA_KEY) if isinstance(manifest, dict) else None
    return isinstance(metadata, dict) and metadata.keys() >= METADATA_FIELDS


def has_license_key(text: str) -> bool:
    return _LICENSE_KEY in json.loads(text)


def merge_manifests(existing_text: str, new_text: str, *, keep_license: bool) -> str:
    """Update the entries that the export owns. Other entries, order and indentation are kept.

    Args:
        existing_text: The package.json of an earlier export, which the user may have edited.
        new_text: The package.json of the new export.
        keep_license: Whether to leave the `license` key as it is, present or absent.
    """
    kept_keys = _USER_KEYS | {_LICENSE_KEY} if keep_license else _USER_KEYS
    updates = {key: value for key, value in json.loads(new_text).items() if key not in kept_keys}
    merged = _merge_values(json.loads(existing_text), updates)
    merged[METADATA_KEY] = updates[METADATA_KEY]
    _remove_obsolete_entries(merged)
    indent = re.search(r'^([ \t]+)"', existing_text, re.MULTILINE)
    return json.dumps(merged, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"


def _remove_obsolete_entries(manifest: dict[str, Any]) -> None:
    """Remove them only if all are present. Otherwise the user has added the dependency."""
    sections = {key: manifest.get(key) for key in _OBSOLETE_ENTRIES}
    if all(
        isinstance(section, dict) and _OBSOLETE_ENTRIES[key] in section
        for key, section in sections.items()
    ):
        for key, name in _OBSOLETE_ENTRIES.items():
            del manifest[key][name]
            if not manifest[key]:
                del manifest[key]


def _merge_values(existing: Any, new: Any) -> Any:
    if not (isinstance(existing, dict) and isinstance(new, dict)):
        return new
    return existing | {key: _merge_values(existing.get(key), value) for key, value in new.items()}
