"""`spades eval`, `tournament` and `replay`, and the report in a browser."""

import json
import re

import pytest

from spades_agents.arena.behaviour.metrics import METRICS
from spades_agents.evaluation import blunder_rate, measure_mistake_rates, play_match
from spades_env.rules import Rules
from tests.agents.helpers import write_checkpoint

SHORT_MATCH = "--games 2 --max-hands 2 --workers 1"
MARKUP_NAME = "<img src=x> [bold]$x^$"  # Markup in HTML, Rich and Matplotlib.
SECTIONS = ["Strength", "Strength over training", "Cross table", "Bid calibration", "Behaviour"]


@pytest.fixture
def run_directory():
    for hand_count in (2, 3, 4):
        write_checkpoint(MARKUP_NAME, hand_count)
    return MARKUP_NAME


def test_eval_json_matches_the_api_for_each_opponent(run_command):
    output = run_command(
        "eval normal easy random --games 20 --seed 3 --rules chicago --set target=200 --json"
    )
    rules = Rules.parse({"preset": "chicago", "target": 200})
    lines = list(map(json.loads, output.splitlines()))
    assert lines == [
        play_match("normal", opponent, rules=rules, games=20, seed=3, behaviour=True).to_json()
        for opponent in ("easy", "random")
    ]
    assert {"opponent", "games", "win_rate", "win_rate_ci", "points_per_hand"} <= set(lines[0])


def test_eval_without_opponent_lists_every_bot_and_metric(run_command):
    table = run_command("eval easy --games 2 --max-hands 1")
    assert re.findall(r"^ (\w+) +2 +[\d.]+%", table, re.M) == ["random", "easy", "normal", "hard"]
    assert all(metric.label in table for metric in METRICS.values())
    assert " of 8 games were cut short" in " ".join(table.split())


def test_eval_blunders_matches_the_api(run_command):
    rate = blunder_rate("easy", hands=500, seed=2)
    line = json.loads(run_command("eval easy --blunders --games 500 --seed 2 --json"))
    assert (line["blunder_rate"], *line["blunder_rate_ci"], line["positions"]) == rate
    assert f"{rate.value:.1%}" in run_command("eval easy --blunders --games 500 --seed 2")


def test_eval_mistakes_matches_the_api(run_command):
    rate = measure_mistake_rates("random", positions=10, seed=2)["underbid_long_spades"]
    command, error_count = "eval random --mistakes --games 10 --seed 2", round(10 * rate.value)
    line = json.loads(run_command(f"{command} --json"))
    assert line["mistakes"]["underbid_long_spades"] == {"errors": error_count} | rate.to_json()
    assert f"top spades 10 {error_count} {rate.low:.1%}" in " ".join(run_command(command).split())


def test_eval_predictions_prints_the_same_deciles_as_json_and_table(run_command):
    command = "eval champion --predictions --games 4 --max-hands 1"
    line = json.loads(run_command(f"{command} --json"))
    assert line["deciles"]["win"] == []  # Every game is truncated.
    decile = line["deciles"]["contract"][-1]
    expected = f"{decile['high']:.0%} {decile['observed']['cases']} {decile['predicted']:.1%}"
    assert expected in " ".join(run_command(command).split())


def test_replay_reads_recorded_games(run_command):
    run_command(f"eval normal easy random --record games.jsonl {SHORT_MATCH}")
    assert run_command("replay games.jsonl --check") == "Games that replay exactly: 4\n"
    third_game = run_command("replay games.jsonl --game 3")
    assert third_game.startswith("Game 3\n") and "side 1: random" in third_game
    assert third_game in run_command("replay games.jsonl")
    assert "has no game 5: it holds 4" in run_command("replay games.jsonl --game 5", fails=True)


@pytest.mark.parametrize("losing_score", ["off", "OFF", "-150"])
def test_transcript_lists_scoring_settings(run_command, losing_score):
    options = f"--set losing_score={losing_score} --set spade_lead=Any"
    run_command(f"eval normal easy {options} --record games.jsonl {SHORT_MATCH}")
    expected = f"bag_penalty=true, losing_score={losing_score.lower()}, spade_lead=any\n"
    assert expected in run_command("replay games.jsonl --game 1")


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("eval normal --set losing_score=150", 'or "off", not 150'),
        ("eval normal easy nromal", "did you mean 'normal'"),
        ("eval normal --rules chicgo", "did you mean 'chicago'"),
        ("eval normal --set traget=5", "did you mean 'target'"),
        ("eval normal --set target", "expected KEY=VALUE"),
        ("eval normal --games 0", "--games"),
        ("eval normal --partner easy --rules cutthroat", "no partners"),
        ("eval normal --report missing/report.html", "cannot write missing/report.html"),
        ("eval normal --record .", "cannot write ."),
        ("eval normal --record out --report ./out", "the same file"),
        ("eval normal --blunders --report out", "--blunders takes no"),
        ("eval normal --mistakes --partner easy", "--mistakes takes no"),
        ("eval normal --predictions", "normal makes no predictions"),
        ("eval normal --mistakes --blunders", "separate tests"),
        ("eval normal cmd:cat --timeout nan", "timeout must be"),
        ("tournament normal", "from 2 to 200 agents"),
        ("replay missing.jsonl", "missing.jsonl"),
        ("bot nromal", "did you mean 'normal'"),
    ],
)
def test_invalid_arguments_are_rejected_before_any_game(
    run_command, tmp_path, command_line, message
):
    output = run_command(command_line, fails=True)
    assert message in output and "Won" not in output
    assert not any(tmp_path.iterdir())


def test_eval_rejects_rules_that_the_model_does_not_support(run_command, run_directory):
    message = run_command("eval --rules cutthroat --workers 1", run_directory, fails=True)
    assert "spades train cutthroat" in message


def test_tournament_of_one_run_enters_all_its_checkpoints(run_command, run_directory):
    ratings = json.loads(run_command(f"tournament --json {SHORT_MATCH}", run_directory))["ratings"]
    expected = [f"{run_directory}/checkpoints/hands-{count}.safetensors" for count in (2, 3, 4)]
    assert sorted(ratings) == expected


def read_section_titles(page, path):
    """Also asserts that the report makes no other request, and that its plots load."""
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert requests == [path.as_uri()]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 2
    return page.locator("h2").all_inner_texts()


def test_eval_report_shows_the_results_of_a_run(run_command, run_directory, page, tmp_path):
    output = run_command(
        f"eval {SHORT_MATCH} --json --report report.html --partner easy", run_directory, "normal"
    )
    result = json.loads(output)
    assert read_section_titles(page, tmp_path / "report.html") == SECTIONS
    assert page.inner_text("h1") == f"{run_directory} beside easy"
    assert f"{result['points_per_hand']:+.1f}" in page.inner_text("#strength")
    rows = page.locator("#cross-table th[scope=row]").all_inner_texts()
    assert rows == ["2 hands", "3 hands", run_directory]
    bids = page.locator("#behaviour tr", has_text="Average number bid").locator("td")
    assert [cell.strip() for cell in bids.all_inner_texts()][1:] == [
        f"{result['behaviour'][role]['average_bid']['value']:.2f}"
        for role in ("partner", "opponent")
    ]


def test_tournament_report_shows_the_ranking(run_command, run_directory, page, tmp_path):
    table = run_command(
        f"tournament {SHORT_MATCH} --checkpoints 2 --report report.html normal", run_directory
    )
    assert read_section_titles(page, tmp_path / "report.html") == SECTIONS
    ranked = page.locator("#strength th[scope=row]").all_inner_texts()
    assert sorted(ranked) == ["2 hands", "4 hands", "normal"]
    assert all(f"{rank}. {name}" in table for rank, name in enumerate(ranked, 1))
