"""A digest of all the source that can affect a module's compiled code."""

import ast
import hashlib
import sys
import time
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name
from pathlib import Path
from pkgutil import iter_modules

_START_TIME = time.time()
_PROJECT_PREFIX = "spades_"


def compute_source_digest(module_name: str) -> str | None:
    """Hash a module and the project modules that its import statements reach, transitively.

    Returns:
        None if a source file is missing or was modified while this process ran, since the code in
        memory may then differ from it.
    """
    top_level_name = module_name.partition(".")[0]
    digests: dict[str, bytes] = {}
    pending = [module_name]
    while pending:
        name = pending.pop()
        if name in digests or not (spec := _find_spec(name)) or not spec.origin:
            continue
        try:
            if _START_TIME < Path(spec.origin).stat().st_ctime <= time.time():
                return None
            digests[name], imported_names = _scan_source(spec.origin, spec.parent, top_level_name)
        except OSError, SyntaxError, ValueError, ImportError:
            return None
        pending += imported_names
    if module_name not in digests:
        return None
    return hashlib.sha256(repr((module_name, sorted(digests.items()))).encode()).hexdigest()


@cache
def _scan_source(path: str, package: str | None, top_level_name: str) -> tuple[bytes, list[str]]:
    """The digest of one file, and the project modules that it imports directly."""

    def is_followed(name: str) -> bool:
        return name.startswith(_PROJECT_PREFIX) or name.partition(".")[0] == top_level_name

    source = Path(path).read_bytes()
    names: list[str] = []
    for node in _iter_statements(_parse_through_last_import(source).body):
        bound_names = []
        if isinstance(node, ast.Import):  # `import a.b` binds `a`; `import a.b as c` binds `a.b`.
            bound_names = [a.name if a.asname else a.name.partition(".")[0] for a in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            if is_followed(base):
                names.append(base)
                bound_names = [f"{base}.{alias.name}".removesuffix(".*") for alias in node.names]
        for name in filter(is_followed, bound_names):
            names += _iter_module_tree(name)
    return hashlib.sha256(source).digest(), names


def _parse_through_last_import(source: bytes) -> ast.Module:
    """Parsing every file to its end would add 25 ms to start-up."""
    end = source.find(b"\n\n", source.rfind(b"import") + 1)
    try:
        return ast.parse(source if end < 0 else source[:end])
    except SyntaxError:  # `end` is inside a statement.
        return ast.parse(source)


def _iter_statements(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Like `ast.walk`, but much faster, since it skips expressions."""
    for node in nodes:
        yield node
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            if children := getattr(node, field, None):
                yield from _iter_statements(children)


def _iter_module_tree(name: str) -> Iterator[str]:
    """`name`, if it is a module, and all its submodules, which are reachable as attributes."""
    if spec := _find_spec(name):
        yield name
        for module in iter_modules(spec.submodule_search_locations or [], f"{name}."):
            yield from _iter_module_tree(module.name)


def _find_spec(name: str) -> ModuleSpec | None:
    """Like `importlib.util.find_spec`, but it imports no parent package."""
    if module := sys.modules.get(name):
        path = getattr(module, "__file__", None)
        return module.__spec__ or ModuleSpec(name, None, origin=path)  # A script has no spec.
    search_path = None
    if parent_name := name.rpartition(".")[0]:
        parent = _find_spec(parent_name)
        if not parent or not (search_path := parent.submodule_search_locations):
            return None
    return next(
        filter(None, (finder.find_spec(name, search_path) for finder in sys.meta_path)), None
    )
