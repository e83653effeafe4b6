"""Networks, views and a web server for the export's tests."""

from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import torch

from spades_agents.neural.model import Calibration
from spades_agents.neural.network import Network, NetworkConfig
from spades_agents.neural.torch_agent import NetworkAgent
from spades_app.export.positions import sample_positions
from spades_env.engine.actions import ACTION_NAMES
from spades_env.view_reader import read_view

_RESULTS = {"games": 0, "win_rate": 0, "win_rate_ci": (0, 1), "points_per_hand": 0}
LEVELS = {
    level: Calibration(strength=strength, opponent="normal", **_RESULTS)
    for level, strength in (("easy", 0.125), ("normal", 0.5), ("hard", 1))
}


def create_network(rules, all_rules=False):
    """Create a small untrained network, with weights scaled to give it a low-entropy policy."""
    torch.manual_seed(0)
    widths = dict.fromkeys(("suit_width", "card_width", "bid_width", "outcome_width"), 8)
    network = Network(rules, NetworkConfig(table_width=16, all_rules=all_rules, **widths)).eval()
    network.outcome_head.hand_count += 1
    with torch.no_grad():
        for layer in network.modules():
            if isinstance(layer, torch.nn.Linear):
                torch.nn.init.normal_(layer.weight, std=2 / layer.in_features**0.5)
        network.outcome_head.out.weight /= 100  # Keeps the predictions off 0 and 1.
    return network


def draw_positions(rules, all_rules, count):
    positions = sample_positions(rules, all_rules)
    return positions[np.random.default_rng(0).permutation(len(positions))[:count]]


def select_action(network, view):
    return ACTION_NAMES[NetworkAgent(network).act(read_view(view), np.zeros(1, int))[0]]


class _Handler(SimpleHTTPRequestHandler):
    def end_headers(self):
        if self.server.policy:
            self.send_header("Content-Security-Policy", self.server.policy)
        super().end_headers()

    def do_GET(self):
        if self.server.should_fail(self.translate_path(self.path)):
            self.send_error(503)
        else:
            super().do_GET()


@contextmanager
def serve_directory(directory, policy="default-src 'self'", should_fail=lambda path: False):
    """Yield the URL of a server that sends a Content Security Policy, and fails on request."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=directory)) as server:
        server.policy, server.should_fail = policy, should_fail
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
