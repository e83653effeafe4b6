"""`cmd:` bots: their serve_lines, their errors, and the cleanup of their processes."""

import json
import os
import select
import shlex
import signal
import subprocess
import sys

import pytest

from spades_agents.agent import BotError
from spades_agents.evaluation import ViewAgent, play_match
from spades_agents.protocol.bot_process import split_command
from spades_agents.registry import load_agent
from spades_env.errors import SpadesError
from spades_env.rules import PRESETS, Rules
from spades_env.view import build_views
from tests import ROOT
from tests.env.helpers import SCORING

EXAMPLE_BOT_PATH = ROOT / "examples" / "example_bot.py"
SPADES_COMMAND = [sys.executable, "-m", "spades_app"]
TIMEOUT_SECONDS = 300  # A first run waits for Numba to compile.

# The bot, and a child process that ignores its input, hold a liveness pipe open until they exit.
BOT_TEMPLATE = """
import json, os, sys, time
liveness_pipe = open({pipe!r}, "w")
if not os.fork():
    os.close(0), os.close(1), time.sleep(600), os._exit(0)
for line in sys.stdin:
    view = json.loads(line)
    if view["plays"]:
        {injected_code}
    print(json.dumps({{"action": view["legal"][0]}}), flush=True)
"""


class MonitoredBot:
    def __init__(self, directory, injected_code):
        os.mkfifo(pipe := directory / "liveness_pipe")
        self._descriptor = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
        (directory / "my bot.py").write_text(
            BOT_TEMPLATE.format(pipe=str(pipe), injected_code=injected_code)
        )
        self.name = f"cmd:{shlex.quote(str(directory / 'my bot.py'))}"

    def read_liveness_pipe(self):
        """Return the bot's next write, or no bytes once all its processes have exited."""
        assert select.select([self._descriptor], [], [], TIMEOUT_SECONDS)[0]
        return os.read(self._descriptor, 100)


@pytest.mark.parametrize(
    ("injected_code", "message", "reply"),
    [
        ("time.sleep(600)", "gave no reply in 2 s", "(none)"),
        ("sys.exit(3)", "exited with status 3", "(none)"),
        ("print('thinking\\x1b')", 'did not reply {"action": ...}', r"thinking\x1b"),
        ('print(\'{"error": "lost"}\')', "did not reply", '{"error": "lost"}'),
        ("view['legal'] = ['nil']", "chose an action that is not legal", '{"action": "nil"}'),
        ("print('x' * 10**6)", "printed a line over 65,536 bytes", "xxx"),
    ],
)
def test_protocol_violation_ends_the_match_and_kills_the_bot(
    tmp_path, injected_code, message, reply
):
    bot = MonitoredBot(tmp_path, injected_code)
    with pytest.raises(BotError) as error_info:
        play_match(
            bot.name, "easy", games=4, timeout=2 if "sleep" in injected_code else TIMEOUT_SECONDS
        )
    first_line, view, reply_line = str(error_info.value).splitlines()
    assert message in first_line
    assert json.loads(view.removeprefix("  view:"))["plays"]
    assert reply_line.startswith(f"  reply: {reply}")
    assert bot.read_liveness_pipe() == b""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("worker_count", "signal_number"), [(1, signal.SIGTERM), (2, signal.SIGKILL)]
)
def test_signal_to_the_command_kills_a_hung_bot(tmp_path, worker_count, signal_number):
    bot = MonitoredBot(tmp_path, "print('hung', file=liveness_pipe, flush=True), time.sleep(600)")
    arguments = [
        "eval",
        bot.name,
        "easy",
        "--games=2",
        f"--workers={worker_count}",
        "--timeout=600",
    ]
    with subprocess.Popen([*SPADES_COMMAND, *arguments]) as process:
        try:
            assert bot.read_liveness_pipe().startswith(b"hung")
        finally:
            process.send_signal(signal_number)
    assert b"" in (bot.read_liveness_pipe(), bot.read_liveness_pipe())


@pytest.mark.slow
def test_bot_error_in_a_worker_prints_no_traceback(tmp_path):
    bot = MonitoredBot(tmp_path, "view['legal'] = ['nil']")
    arguments = ["eval", bot.name, "easy", "--games=4", "--workers=2"]
    process = subprocess.run([*SPADES_COMMAND, *arguments], capture_output=True, text=True)
    assert process.returncode == 1
    lines = process.stderr.splitlines()
    first_line, _view, reply = (line for line in lines if not line.startswith("Playing"))
    assert first_line.endswith("not legal") and reply.endswith('{"action": "nil"}')
    assert bot.read_liveness_pipe() == b""


@pytest.mark.parametrize("padding_size", [0, 3 * select.PIPE_BUF])  # Over PIPE_BUF: not atomic.
def test_aborted_match_sends_only_whole_lines(tmp_path, monkeypatch, padding_size):
    def build_padded_views(knowledge):
        return [{"padding": "x" * padding_size} | view for view in build_views(knowledge)]

    monkeypatch.setattr("spades_agents.protocol.client.build_views", build_padded_views)
    monkeypatch.setattr("spades_agents.protocol.bot_process.EXIT_TIMEOUT_SECONDS", TIMEOUT_SECONDS)
    bot_path, input_path = tmp_path / "bot.py", tmp_path / "input.jsonl"
    bot_path.write_text(
        "import sys, time\n"
        "print('nonsense', flush=True)\n"
        "time.sleep(0.1)\n"
        "received = sys.stdin.buffer.read()\n"
        f"open({str(input_path)!r}, 'wb').write(received)\n"
    )
    with pytest.raises(BotError, match="nonsense"):
        play_match(f"cmd:{bot_path}", "easy", games=2000, timeout=TIMEOUT_SECONDS)
    assert input_path.read_bytes().endswith(b"}\n")


def test_batch_larger_than_the_pipe_is_answered_in_order(tmp_path):
    bot, settings = MonitoredBot(tmp_path, "pass"), {"games": 600, "max_hands": 1}
    expected = play_match(ViewAgent(lambda view: view["legal"][0], bot.name), "easy", **settings)
    assert play_match(bot.name, "easy", **settings).to_json() == expected.to_json()
    assert bot.read_liveness_pipe() == b""


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cmd:", "not an executable"),
        ("cmd:no-such-bot", "not an executable"),
        ("cmd:'a", "quotation"),
    ],
)
def test_invalid_command_is_rejected(name, message):
    with pytest.raises(SpadesError, match=message):
        load_agent(name)


@pytest.mark.parametrize(
    ("command", "path_separator", "expected"),
    [
        (r'"C:\my bots\bot.exe" ..\model#1', "\\", [r"C:\my bots\bot.exe", r"..\model#1"]),
        (r"my\ bots/bot '#1' #2", "/", ["my bots/bot", "#1", "#2"]),
    ],
)
def test_backslash_escapes_unless_it_separates_paths(command, path_separator, expected):
    assert split_command(command, path_separator) == expected


def test_example_bot_plays_every_preset():
    house_rules = {"jokers": True, "blind_nil": "always", "blind_nil_pass": True, "min_team_bid": 4}
    with load_agent(f"cmd:{shlex.quote(str(EXAMPLE_BOT_PATH))}") as bot:
        for settings in (*({"preset": name} for name in PRESETS), house_rules, SCORING):
            result = play_match(bot, "random", rules=Rules.parse(settings), games=30, max_hands=2)
            assert result.points_per_hand > 0 or settings == {"preset": "mirrors"}


@pytest.mark.slow
def test_served_agent_matches_the_direct_agent():
    with load_agent(
        f"cmd:{shlex.join([*SPADES_COMMAND, 'bot', 'normal'])}", timeout=TIMEOUT_SECONDS
    ) as bot:
        for preset in PRESETS:
            settings = {"rules": Rules.parse({"preset": preset}), "games": 6, "max_hands": 3}
            served, direct = (play_match(agent, "easy", **settings) for agent in (bot, "normal"))
            assert served.margin == direct.margin
