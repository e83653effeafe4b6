"""Serving an agent over the bot protocol."""

import io
import json

import spades_env
from spades_agents.evaluation import ViewAgent
from spades_agents.protocol.server import MAX_LINE_BYTES, serve_requests
from spades_agents.registry import load_agent
from spades_env.errors import SpadesError


def serve_lines(agent, *lines, seed=0):
    output = io.BytesIO()
    serve_requests(agent, io.BytesIO(b"\n".join(lines)), output, seed)
    return [json.loads(line) for line in output.getvalue().splitlines()]


def encode_first_view(seed=0, **settings):
    env = spades_env.env(**settings)
    env.reset(seed=seed)
    return json.dumps(env.unwrapped.view(env.agent_selection)).encode()


def test_server_replies_to_invalid_lines_with_errors_and_continues():
    view = encode_first_view()
    invalid_lines = {
        b"hello": "not JSON",
        b"": "not JSON",
        b"\xff": "not JSON",
        b"[" * 5000: "not JSON",
        b"[]": "a view is a JSON object",
        view.replace(b'"dealer"', b'"daeler"'): "did you mean 'dealer'",
        b" " * 40 * MAX_LINE_BYTES + view: "at most 65,536 bytes",
    }
    first, *errors, last = serve_lines(
        load_agent("normal"), view, *invalid_lines, b"\xef\xbb\xbf" + view + b"\r"
    )
    assert first == last and first["action"] in json.loads(view)["legal"]
    for reply, message in zip(errors, invalid_lines.values(), strict=True):
        assert message in reply["error"]


def test_server_reports_unsupported_rules():
    class RejectingAgent(ViewAgent):
        def check(self, rules):
            if rules.jokers:
                raise SpadesError("no jokers")

    replies = serve_lines(
        RejectingAgent(lambda view: 3), encode_first_view(jokers=True), encode_first_view()
    )
    assert replies == [{"error": "no jokers"}, {"action": 3}]


def test_random_reply_depends_only_on_the_view_and_the_seed():
    agent, views = load_agent("random"), [encode_first_view(seed) for seed in range(12)]
    replies = serve_lines(agent, *views)
    assert serve_lines(agent, *reversed(views)) == replies[::-1]
    assert serve_lines(agent, *views, seed=1) != replies
