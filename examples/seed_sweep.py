"""Train one config with several seeds, and compare the runs in one report.

python examples/seed_sweep.py [--config CONFIG] [--seeds N] [--hands N] [--checkpoints N]

Run it again to continue an interrupted sweep.
"""

import argparse
import json
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from spades_train import load_config, train

parser = argparse.ArgumentParser()
parser.add_argument("--config", default="quick")
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--hands", type=int, default=60_000)
parser.add_argument("--checkpoints", type=int, default=3)
parser.add_argument("--games", type=int, default=200)
arguments = parser.parse_args()

# With a budget and checkpoints in hands, all seeds are measured at the same hand counts.
interval = arguments.hands // arguments.checkpoints
config = load_config(
    arguments.config, {"budget.hands": arguments.hands, "checkpoint_hands": interval}
)
runs = [Path(f"runs/sweep/seed-{seed}") for seed in range(arguments.seeds)]
win_rates = defaultdict(list)
for seed, run in enumerate(runs):
    train(load_config(config, {"seed": seed}), run, resume=True)
    for row in map(json.loads, (run / "metrics.jsonl").read_text().splitlines()):
        if "win_rate/normal" in row:
            win_rates[row["hand_count"]].append(row["win_rate/normal"])

for hand_count, rates in sorted(win_rates.items()):
    if len(rates) == len(runs):
        mean, low, high = statistics.mean(rates), min(rates), max(rates)
        print(f"{hand_count:,} hands: won {mean:.0%} against normal ({low:.0%} to {high:.0%})")

# The report has a rating curve for each run, and the cross table of all their checkpoints.
command = [sys.executable, "-m", "spades_app", "tournament", *map(str, runs), "normal"]
command += [f"--checkpoints={arguments.checkpoints}", f"--games={arguments.games}"]
command += [f"--set={name}={json.dumps(value)}" for name, value in dict(config.rules).items()]
subprocess.run([*command, "--report=runs/sweep/report.html"], check=True)
