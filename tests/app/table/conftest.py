import socket
import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest
import uvicorn
from fastapi.testclient import TestClient

from spades_app.table.server import create_app
from spades_app.table.session import Session
from spades_env.rules import Rules
from tests.app.table.api_client import TableClient, write_save


@pytest.fixture
def save_directory(tmp_path):
    (tmp_path / "saves").mkdir()
    return tmp_path / "saves"


@pytest.fixture
def create_client(save_directory):
    """Starts a table in this process. With `rules`, it opens a new game whose deals are seeded."""
    with ExitStack() as stack:

        def create_client(rules=None, agent="builtin:normal", seed=1, settings=None):
            if rules is not None:
                write_save(save_directory, rules, seed)
            session = Session(str(agent), save_directory, settings or {})
            http_client = TestClient(create_app(session), base_url="http://127.0.0.1:8752")
            return TableClient(stack.enter_context(http_client), session)

        yield create_client


@pytest.fixture
def open_page(page):
    """Serves a table on a free port, and opens it at the instant pace."""
    servers = []

    def open_page(client, page=page):
        listener = socket.create_server(("127.0.0.1", 0))
        config = uvicorn.Config(create_app(client.session), log_level="warning", lifespan="off")
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        servers.append((server, thread))
        page.add_init_script("localStorage.pace = 'instant'")
        page.goto(f"http://127.0.0.1:{listener.getsockname()[1]}/")

    yield open_page
    for server, thread in servers:
        server.should_exit = True
        thread.join()


@pytest.fixture
def start_server(save_directory):
    """Runs `spades play`, and returns its process and URL."""
    with ExitStack() as stack:

        def start_server(*arguments, port=0):
            command = [sys.executable, "-c", "from spades_app.cli import main; main()", "play"]
            options = ["--no-browser", "--port", str(port), "--saves", save_directory]
            process = stack.enter_context(
                subprocess.Popen(
                    [*command, *arguments, *options],
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    text=True,
                )
            )
            stack.callback(process.kill)
            words = process.stdout.readline().split()
            return process, next((word for word in words if word.startswith("http")), None)

        yield start_server


@pytest.fixture
def write_checkpoint(tmp_path):
    """Writes a small checkpoint for the given rule settings."""
    import torch

    from spades_agents.neural.checkpoint import save_checkpoint
    from spades_agents.neural.network import Network, NetworkConfig

    def write_checkpoint(**settings):
        torch.manual_seed(0)
        config = NetworkConfig(suit_width=8, table_width=8, table_blocks=0, card_width=8)
        path = tmp_path / "untrained.safetensors"
        save_checkpoint(path, Network(Rules.parse(settings), config))
        return path

    return write_checkpoint
