import json
import os
import shutil
import subprocess
from pathlib import Path

import onnx
import pytest
import torch
from filelock import FileLock

from spades_app.export import graph
from spades_app.export.precision import round_weights
from spades_app.export.writer import TEMPLATE_DIRECTORY, write_package
from spades_env.rules import Rules
from tests.app.export.helpers import LEVELS, create_network


@pytest.fixture(scope="session")
def network():
    """The exported network: all rules, an outcome head, and weights rounded to int8."""
    network = create_network(Rules(), all_rules=True)
    round_weights(network, "int8")
    return network


@pytest.fixture(scope="session")
def export_directory(network, tmp_path_factory):
    """The export of `network`. Tracing is slow, so all pytest workers share one."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root
    directory, trace_policy = root / "shared-export", graph.trace_policy

    def trace_and_save(*arguments):
        model = trace_policy(*arguments)
        onnx.save(model, root / "trace.onnx")
        return model

    with FileLock(root / "export.lock"), pytest.MonkeyPatch.context() as patch:
        if not directory.exists():
            patch.setattr(graph, "trace_policy", trace_and_save)
            write_package(network, LEVELS, temporary_path := tmp_path_factory.mktemp("export"))
            temporary_path.rename(directory)
    return directory


@pytest.fixture
def reuse_trace(export_directory, monkeypatch):
    """Replaces tracing by the shared export's trace, with the weights and strengths asked for."""

    def load_trace(network, strengths):
        model = onnx.load(export_directory.with_name("trace.onnx"))
        values = network.state_dict(prefix="policy.network.")
        values["policy.strengths"] = torch.tensor(strengths).float()
        for tensor in model.graph.initializer:
            if tensor.name in values:
                tensor.CopyFrom(
                    onnx.numpy_helper.from_array(values[tensor.name].numpy(), tensor.name)
                )
        return model

    monkeypatch.setattr(graph, "trace_policy", load_trace)


@pytest.fixture(scope="session")
def run_shell():
    """Runs a command that needs Node. Without Node the test is skipped, except in CI."""
    if not shutil.which("npm"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("npm is not on PATH")
    npm_settings = {"yes": "true", "audit": "false", "fund": "false", "prefer_offline": "true"}
    env = os.environ | {f"npm_config_{name}": value for name, value in npm_settings.items()}

    def run_shell(command, directory, input_text=""):
        options = {"input": input_text, "capture_output": True, "text": True, "timeout": 300}
        result = subprocess.run(command, shell=True, cwd=directory, env=env, **options)
        assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-2000:]
        return result.stdout

    return run_shell


@pytest.fixture(scope="session")
def call_node(run_shell):
    """Calls a function of call_server.mjs, on the package's source or on an export."""
    command = ["node", Path(__file__).with_name("call_server.mjs")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as node:

        def call_node(name, directory=TEMPLATE_DIRECTORY, **argument):
            node.stdin.write(json.dumps([name, directory.as_uri(), argument]).encode() + b"\n")
            node.stdin.flush()
            return json.loads(node.stdout.readline())

        yield call_node
        node.kill()


@pytest.fixture(scope="session")
def call_bot(call_node, export_directory):
    """Loads a bot with `options` in Node, and returns its `method`'s result for every view."""

    def call_bot(method, views, call_options=None, **options):
        return call_node(
            "callBot",
            export_directory,
            options=options,
            method=method,
            views=views,
            callOptions=call_options,
        )

    return call_bot
