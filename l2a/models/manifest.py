"""The JSON file that describes each stored thing, and carries the format version."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from l2a.errors import L2AError, listing
from l2a.files import write_text

FORMAT_VERSION = 1


def write_manifest(path: Path, content: Mapping[str, Any]) -> None:
    """Write a JSON file that carries the format version."""
    manifest = {"format_version": FORMAT_VERSION, **content}
    write_text(path, json.dumps(manifest, indent=2, ensure_ascii=False) + "\n")


def read_manifest(path: Path, *required: str) -> dict[str, Any]:
    """Read what `write_manifest` wrote, and check its version and its `required` keys."""
    try:
        manifest = dict(json.loads(path.read_bytes()))
        version = manifest["format_version"]
    except ValueError, TypeError, KeyError:
        raise L2AError(f"{path} is damaged: it is not JSON with a format_version.") from None
    if version != FORMAT_VERSION:
        raise L2AError(
            f"{path} has format version {version}; this l2a reads {FORMAT_VERSION}. Upgrade l2a."
        )
    if lacking := [key for key in required if key not in manifest]:
        raise L2AError(f"{path} is damaged: it lacks {listing(lacking)}.")
    return manifest
