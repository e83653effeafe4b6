"""The package in each host that docs/export.md names, set up by that page's commands."""

import json
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from spades_env.observation import Layout
from spades_env.rules import Rules
from tests import ROOT
from tests.app.export.helpers import select_action, serve_directory

DOCS = (ROOT / "docs" / "export.md").read_text()
CREATE_COMMANDS, INSTALL_COMMANDS, PROGRAM, NODE_COMMAND, *_ = re.findall(
    r"```\w+\n(.*?)```", DOCS, re.DOTALL
)
# The documented program as a function, which reports a failed load and tries again.
VIEW_CODE, BOT_CODE = PROGRAM.split("const bot")
RETRYING_PROGRAM = f"""{VIEW_CODE}
export async function play() {{
  await loadBot().catch((error) => fetch("/" + error.name));
  const bot{BOT_CODE}
}}"""
PAGE = '<!doctype html><script type="module" src="./{}"></script>'
NEXT_PAGE = """"use client";
import { useEffect } from "react";
import { play } from "../program.js";
export default function Page() { useEffect(() => { play(); }, []); return null; }"""
NEXT_FILES = {
    "next.config.mjs": 'export default { output: "export", basePath: "/dist", distDir: "dist", '
    "turbopack: { root: `${import.meta.dirname}/..` } };",
    "app/layout.js": "export default ({ children }) => <html><body>{children}</body></html>;",
    "app/page.js": NEXT_PAGE,
}
# For each bundler: its packages, its build command, and the files that it needs.
BUNDLERS = {
    "esbuild": (
        "esbuild",
        "esbuild src/index.js --bundle --splitting --format=esm --outdir=dist",
        {"dist/index.html": PAGE.format("index.js")},
    ),
    "webpack": (
        "webpack webpack-cli",
        "webpack --mode production",
        {"dist/index.html": '<script src="main.js"></script>'},
    ),
    "next": ("next react react-dom", "next build", NEXT_FILES),
}


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def install_export(export_directory, app_directory, run_shell):
    """Run the documented commands, with a copy of the shared export instead of a new one."""
    export_command, install_command = INSTALL_COMMANDS.splitlines()
    target = (app_directory / export_command.split("--out ")[1]).resolve()
    assert not target.is_relative_to(app_directory)
    shutil.copytree(export_directory, target)
    run_shell(install_command, app_directory)


@pytest.fixture(scope="module")
def app_directory(export_directory, run_shell, tmp_path_factory):
    parent = tmp_path_factory.mktemp("vite")
    app_directory = Path(run_shell(CREATE_COMMANDS + "pwd", parent).splitlines()[-1])
    install_export(export_directory, app_directory, run_shell)
    write_files(app_directory, {"src/main.js": PROGRAM, "main.mjs": PROGRAM})
    return app_directory


@pytest.fixture(scope="module")
def expected_output(network, run_shell, tmp_path_factory):
    """The output of the documented program, computed with torch."""
    view = re.search(r"const view = .*?\n};", PROGRAM, re.DOTALL)[0]
    text = run_shell(
        "node", tmp_path_factory.getbasetemp(), view + "console.log(JSON.stringify(view))"
    )
    return f"The bot plays {select_action(network, json.loads(text))}"


def read_first_log(page, url):
    """Open `url`, and return the first console line or error."""
    page.add_init_script("addEventListener('error', (event) => console.log(event.message))")
    page.add_init_script(
        "addEventListener('unhandledrejection', (event) => console.log(event.reason))"
    )
    with page.expect_console_message(lambda message: message.type == "log") as event:
        page.goto(url)
    return event.value.text


def assert_retry_succeeds(page, site, expected_output, **server_options):
    """Serve `site` under a sub-path. The model's parts fail until the page reports its error."""
    requested_names = set()

    def should_fail(path):
        requested_names.add((path := Path(path)).name)
        is_part = path.is_file() and re.search(r"[\w+/]{1000}", path.read_text("latin-1"))
        return is_part and "SpadesError" not in requested_names

    with serve_directory(site.parent, should_fail=should_fail, **server_options) as url:
        assert read_first_log(page, f"{url}/{site.name}/") == expected_output
    assert "SpadesError" in requested_names


def test_node_runs_documented_program(app_directory, run_shell, expected_output):
    assert run_shell(NODE_COMMAND, app_directory).strip() == expected_output


def test_vite_build_runs_documented_program(app_directory, run_shell, page, expected_output):
    run_shell("npm run build", app_directory)
    assert not list(app_directory.glob("dist/**/*.onnx"))
    with serve_directory(app_directory / "dist") as url:
        assert read_first_log(page, url) == expected_output


def test_vite_build_retries_failed_download(app_directory, run_shell, page, expected_output):
    files = {"index.html": PAGE.format("main.js"), "main.js": f"{RETRYING_PROGRAM}\nplay();"}
    write_files(app_directory / "retry", files)
    run_shell("npx vite build retry --base ./", app_directory)
    assert_retry_succeeds(page, app_directory / "retry/dist", expected_output)


def test_vite_dev_server_runs_documented_program(app_directory, page, expected_output):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = ["node_modules/.bin/vite", "--host", "127.0.0.1", "--port", str(port), "--strictPort"]
    with subprocess.Popen(command, cwd=app_directory, stdout=subprocess.PIPE, text=True) as vite:
        try:
            assert any("ready" in line for line in vite.stdout)
            assert read_first_log(page, f"http://127.0.0.1:{port}") == expected_output
        finally:
            vite.terminate()


def test_worker_runs_documented_program(app_directory, run_shell, page, expected_output):
    """Without a Vite config, the worker is bundled as a classic script."""
    files = {
        "index.html": PAGE.format("main.js"),
        "main.js": 'new Worker(new URL("./bot.js", import.meta.url), { type: "module" });',
        "bot.js": f"{RETRYING_PROGRAM}\nplay();",
    }
    write_files(app_directory / "worker", files)
    run_shell("npx vite build worker", app_directory)
    with serve_directory(app_directory / "worker/dist") as url:
        assert read_first_log(page, url) == expected_output


def test_typescript_example_plays_hand_and_types_reject_invalid_calls(app_directory, run_shell):
    run_shell("npm install typescript", app_directory)
    shutil.copy(app_directory / "node_modules/spades-bot/example.ts", app_directory)
    shutil.copy(Path(__file__).with_name("play_example.mts"), app_directory)
    (app_directory / "typed.mts").write_text(
        PROGRAM.replace("const view =", 'const view: import("spades-bot").View =')
        + "[view].map(bot.choose);\n"
        + '// @ts-expect-error\nloadBot({ level: "expert" });\n'
        + "// @ts-expect-error\nbot.choose({ seat: 0 });\n"
    )
    options = "--noEmit --strict --module nodenext --target esnext --allowImportingTsExtensions"
    run_shell(f"npx tsc {options} typed.mts play_example.mts", app_directory)
    assert run_shell("node play_example.mts", app_directory).split() == ["0", "52"]


@pytest.mark.extended
@pytest.mark.parametrize("name", BUNDLERS)
def test_bundler_runs_documented_program(
    name, export_directory, run_shell, page, expected_output, tmp_path
):
    packages, command, files = BUNDLERS[name]
    entry = 'import { play } from "../program.js";\nplay();'
    files = files | {"package.json": "{}", "program.js": RETRYING_PROGRAM, "src/index.js": entry}
    write_files(app_directory := tmp_path / "app", files)
    install_export(export_directory, app_directory, run_shell)
    run_shell(f"npm install {packages} && NEXT_TELEMETRY_DISABLED=1 npx {command}", app_directory)
    options = {"policy": None} if name == "next" else {}  # Next.js has inline scripts of its own.
    assert_retry_succeeds(page, app_directory / "dist", expected_output, **options)


@pytest.mark.extended
def test_pwa_loads_model_offline(app_directory, run_shell, page, expected_output):
    """The first visit does not load the bot, so only the precache can supply the model."""
    files = {
        "index.html": "<!doctype html><html><head></head><body>" + PAGE.format("main.js"),
        "main.js": f"{RETRYING_PROGRAM}\nif (navigator.serviceWorker.controller) play();",
        "vite.config.js": 'import { VitePWA } from "vite-plugin-pwa";\n'
        "export default { plugins: [VitePWA()] };",
    }
    write_files(app_directory / "pwa", files)
    run_shell("npm install vite-plugin-pwa && cd pwa && npx vite build", app_directory)
    with serve_directory(app_directory / "pwa/dist") as url:
        page.goto(url)
        page.evaluate("navigator.serviceWorker.ready.then(() => {})")
    assert read_first_log(page, url) == expected_output


def test_documented_observation_layout_matches_code():
    text = (ROOT / "docs" / "hosting.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| (\d+) \| ([\d ×]+) \|", text, re.MULTILINE)
    documented = {
        name: (int(start), tuple(map(int, shape.split("×")))) for name, start, shape in rows
    }
    fields = Layout(Rules(), all_rules=True).fields
    assert documented == {name: field[:2] for name, field in fields.items()}
