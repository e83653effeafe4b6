"""Writes the files of the npm package."""

import gzip
import html
import json
from base64 import b64encode
from pathlib import Path

import numpy as np

from spades_agents.files import write_atomic
from spades_agents.neural.model import LEVELS, MODEL_FILE_NAME, Calibration
from spades_agents.neural.network import Network
from spades_agents.neural.onnx_agent import ExportAgent, ExportMetadata
from spades_agents.neural.policy import Policy
from spades_app.export.check import check_export
from spades_app.export.graph import convert_to_onnx
from spades_app.export.manifest import MANIFEST_FILE, METADATA_FIELDS, METADATA_KEY
from spades_app.export.positions import sample_positions
from spades_env.view import View, build_views

TEMPLATE_DIRECTORY = Path(__file__).with_name("package")  # Its LICENSE links to the project's.
PART_COUNT = 8  # `download.js` imports each by name.


def write_package(network: Network, levels: dict[str, Calibration], directory: Path) -> int:
    """Write `network`, with the calibrated `levels`, as a package in the existing `directory`.

    Returns:
        The number of positions on which the model was checked.

    Raises:
        SpadesError: If the conversion or the check fails, or a file cannot be written.
    """
    all_rules, strengths = network.config.all_rules, [levels[level].strength for level in LEVELS]
    metadata = ExportMetadata.from_rules(
        network.rules, levels, all_rules, network.predicts_outcomes
    )
    model = convert_to_onnx(network, strengths, metadata)
    write_atomic(directory / MODEL_FILE_NAME, model)
    positions = sample_positions(network.rules, all_rules)
    check_export(Policy(network, strengths), ExportAgent(directory), positions)
    texts = _render_templates(metadata, _select_example_view(positions)) | _render_parts(model)
    for name, text in texts.items():
        write_atomic(directory / name, text.encode())
    return len(positions)


def _render_parts(model: bytes) -> dict[str, str]:
    """Return the modules from which `download.js` assembles `model`."""
    parts = np.array_split(np.frombuffer(gzip.compress(model, mtime=0), np.uint8), PART_COUNT)
    return {
        f"model-{index}.js": f'export default "{b64encode(part.tobytes()).decode()}";\n'
        for index, part in enumerate(parts)
    }


def _render_templates(metadata: ExportMetadata, example_view: View) -> dict[str, str]:
    texts = {path.name: path.read_text("utf-8") for path in TEMPLATE_DIRECTORY.iterdir()}
    manifest = json.loads(texts[MANIFEST_FILE])
    manifest[METADATA_KEY] = metadata.model_dump(include=METADATA_FIELDS)
    texts[MANIFEST_FILE] = json.dumps(manifest, indent=2) + "\n"
    view_markup = html.escape(_format_view(example_view))
    texts["example.html"] = texts["example.html"].replace("EXAMPLE_VIEW", view_markup)
    return texts


def _select_example_view(positions: np.ndarray) -> View:
    """A view during card play, with as few bids outside 2 to 5 as possible."""
    views = (view for view in build_views(positions[:2000]) if view["plays"])
    return min(views, key=lambda view: sum(bid not in range(2, 6) for bid in view["bids"]))


def _format_view(view: View) -> str:
    return "{\n" + ",\n".join(f'  "{key}": {json.dumps(view[key])}' for key in view) + "\n}"
