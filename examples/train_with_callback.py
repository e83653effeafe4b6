"""Train from Python, keep the best checkpoint against `normal`, and stop once it is good enough.

python examples/train_with_callback.py [--config CONFIG] [--target WIN_RATE] [--games N]
"""

import argparse
import shutil

from spades_agents.evaluation import play_match
from spades_train import Callback, load_config, train

parser = argparse.ArgumentParser()
parser.add_argument("--config", default="quick")
parser.add_argument("--target", type=float, default=0.6)
parser.add_argument("--games", type=int, default=400)
arguments = parser.parse_args()
config = load_config(arguments.config, {"seed": 1})


class KeepBest(Callback):
    best_win_rate = -1.0

    def on_metrics(self, hand_count, metrics):
        if "learning/policy_loss" in metrics:  # Each phase logs its own tags.
            loss, norm = metrics["learning/policy_loss"], metrics["learning/gradient_norm"]
            print(f"{hand_count:,} hands: policy loss {loss:+.4f}, gradient norm {norm:.3f}")

    def on_checkpoint(self, path):
        match = play_match(str(path), "normal", rules=config.rules, games=arguments.games)
        if match.win_rate > self.best_win_rate:
            self.best_win_rate = match.win_rate
            shutil.copy(path, "runs/callback/best.safetensors")
        return match.win_rate < arguments.target  # False stops the run.


result = train(config, "runs/callback", callbacks=[KeepBest()])
print(f"{'Finished' if result.is_finished else 'Stopped'} after {result.hand_count:,} hands")

# The best of several noisy measurements is too high, so measure again on other deals.
best = "runs/callback/best.safetensors"
match = play_match(best, "normal", rules=config.rules, games=arguments.games, seed=1)
print(f"{best} won {match.win_rate:.0%} of {match.games} games against normal")
