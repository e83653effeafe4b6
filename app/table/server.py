"""The web server: the page's files, and a JSON API for the session."""

import mimetypes
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import StrictInt, StrictStr

from spades_app.table.levels import Level
from spades_app.table.rule_form import build_rule_form
from spades_app.table.rule_text import parse_rules
from spades_app.table.session import Session
from spades_env.errors import SpadesError
from spades_env.validation import Settings, format_validation_error

LOOPBACK_ADDRESS = "127.0.0.1"
MAX_REQUEST_BYTES = 2_000
# The page words its reasons with the module that the JavaScript export ships.
_HINTS_MODULE_PATH = Path(__file__).parents[1] / "export" / "package" / "hints.js"
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}

mimetypes.add_type("text/javascript", ".js")  # Overrides the system's MIME table.


class GameRequest(Settings):
    token: str
    """The `token` of the state that the page was showing."""


class MoveRequest(GameRequest):
    action: StrictStr | StrictInt


class LevelRequest(GameRequest):
    level: Level


class NewGameRequest(GameRequest):
    rules: dict[str, Any]


class ResumeRequest(GameRequest):
    id: str
    """From `/api/saves`."""


class RuleFormRequest(Settings):
    preset: str
    overrides: dict[str, Any]


def create_app(session: Session) -> FastAPI:
    """Create the app that serves `session`, and closes it on shutdown."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        session.close()

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    lock = threading.Lock()

    @contextmanager
    def lock_position(body: GameRequest) -> Iterator[None]:
        """Lock the session. An outdated token, from a double click or stale tab, gives 409."""
        with lock:
            if body.token != session.token:
                raise HTTPException(409, "The game has moved on, perhaps in another tab.")
            yield

    def apply_update(body: GameRequest, update: Callable[[], None]) -> Response:
        with lock_position(body):
            update()
            session.save_game()
            return JSONResponse(session.build_state())

    @app.get("/api/state")
    def get_state() -> Response:
        with lock:
            return JSONResponse(session.build_state())

    @app.post("/api/rule-form")
    def resolve_rule_form(body: RuleFormRequest) -> dict[str, Any]:
        return build_rule_form(body.preset, body.overrides, session.game.rules.target)

    @app.post("/api/move")
    def play_human_action(body: MoveRequest) -> Response:
        return apply_update(body, lambda: session.play_human_action(body.action))

    @app.post("/api/advance")
    def play_bot_action(body: GameRequest) -> Response:
        return apply_update(body, session.play_bot_action)

    @app.post("/api/deal")
    def deal_hand(body: GameRequest) -> Response:
        return apply_update(body, lambda: session.game.deal_hand())

    @app.post("/api/level")
    def set_level(body: LevelRequest) -> Response:
        return apply_update(body, lambda: session.set_level(body.level))

    @app.post("/api/rule-based")
    def use_rule_based_bots(body: GameRequest) -> Response:
        return apply_update(body, session.use_rule_based_bots)

    @app.post("/api/new")
    def start_game(body: NewGameRequest) -> Response:
        return apply_update(body, lambda: session.start_game(parse_rules(body.rules)))

    @app.get("/api/saves")
    def list_games() -> list[dict[str, Any]]:
        with lock:
            return session.list_games()

    @app.post("/api/resume")
    def resume_game(body: ResumeRequest) -> Response:
        return apply_update(body, lambda: session.resume_game(body.id))

    @app.post("/api/hint")
    def suggest_action(body: GameRequest) -> dict[str, Any]:
        with lock_position(body):
            return session.suggest_action()

    @app.post("/api/review")
    def review_hand(body: GameRequest) -> dict[str, Any]:
        with lock_position(body):
            return session.review_hand()

    @app.get("/hints.js")
    def get_hints_module() -> Response:
        return FileResponse(_HINTS_MODULE_PATH)

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    app.exception_handler(SpadesError)(lambda _, error: _create_error_response(400, str(error)))
    app.exception_handler(RequestValidationError)(
        lambda _, error: _create_error_response(400, format_validation_error(error))
    )
    app.middleware("http")(_enforce_request_policy)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK_ADDRESS, "localhost"])
    return app


def _create_error_response(status_code: int, message: str) -> Response:
    return JSONResponse({"detail": message}, status_code)


async def _enforce_request_policy(
    request: Request, call_next: Callable[[Request], Awaitable[Response]]
) -> Response:
    headers = request.headers
    if headers.get("origin") not in (None, f"http://{headers['host']}"):
        return _create_error_response(403, "the Origin header must be the table's own origin")
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        return _create_error_response(
            413, f"Content-Length is required, and must be at most {MAX_REQUEST_BYTES}"
        )
    response = await call_next(request)
    response.headers.update(_RESPONSE_HEADERS)
    return response
