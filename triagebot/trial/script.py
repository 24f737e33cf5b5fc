"""What can be told about a script without running it."""

from __future__ import annotations

import ast
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache

Scope = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda


@lru_cache(maxsize=8)
def _parse(script: str) -> ast.Module:
    try:
        return ast.parse(script)
    except SystemError:  # before Python 3.11.8 and 3.12.2, a parse in another thread can spoil this one
        return ast.parse(script)


def _modules(statement: ast.AST) -> list[str]:
    if isinstance(statement, ast.Import):
        return [alias.name for alias in statement.names]
    if isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
        return [statement.module]
    return []


def _installed(statement: ast.AST) -> list[str]:
    return [name for name in _modules(statement) if name.partition(".")[0] not in sys.stdlib_module_names]


def imports(script: str) -> list[str]:
    """The installed modules that the script imports at its top level, in order."""
    return [name for statement in _parse(script).body for name in _installed(statement)]


def can_fork(script: str, env: Mapping[str, str]) -> bool:
    """Whether it makes no difference if the script's imports are done before it starts."""
    harmless = {
        form.format(key, value)
        for key, value in env.items()
        for form in ("os.environ[{!r}] = {!r}", "os.environ.setdefault({!r}, {!r})")
    }
    body = [statement for statement in _parse(script).body if ast.unparse(statement) not in harmless]
    last_import = max((i for i, statement in enumerate(body) if _installed(statement)), default=0)
    # Libraries read variables on import, and some of their modules are only imported later.
    sets_variables = any(word in ast.unparse(s) for s in body for word in ("environ", "putenv"))
    acts_first = any(
        not (_modules(s) or (isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant)))
        for s in body[:last_import]
    )
    return not (sets_variables or acts_first)


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(scope):
        if not isinstance(child, Scope):
            yield child
            yield from _own_nodes(child)


def _calls(nodes: Iterator[ast.AST]) -> Counter[str]:
    return Counter(n.func.id for n in nodes if isinstance(n, ast.Call) and isinstance(n.func, ast.Name))


def _driving_nodes(script: str) -> list[ast.AST]:
    """The code that no compiler can be handed: the top level, and functions that only such code calls."""
    tree = _parse(script)
    uses = Counter(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
    functions = {f.name: f for f in tree.body if isinstance(f, ast.FunctionDef) and not f.decorator_list}
    drivers: list[ast.AST] = [tree]
    calls: Counter[str] = Counter()
    for driver in drivers:
        calls += _calls(_own_nodes(driver))
        drivers += [functions.pop(name) for name in list(functions) if calls[name] == uses[name]]
    return [node for driver in drivers for node in _own_nodes(driver)]


@lru_cache(maxsize=8)
def handlers(script: str) -> dict[int, bool]:
    """The lines of the `except` clauses that are safe to watch, and whether each catches everything."""
    return {
        node.lineno: node.type is None or ast.unparse(node.type) in ("Exception", "BaseException")
        for node in _driving_nodes(script)
        if isinstance(node, ast.ExceptHandler)
    }


def compilable_calls(script: str) -> list[str]:
    """The calls that may be made from compiled code."""
    driving = set(_driving_nodes(script))
    calls = (node for node in ast.walk(_parse(script)) if isinstance(node, ast.Call) and node not in driving)
    return [ast.unparse(call.func) for call in calls]


def literals(script: str) -> list[str]:
    """The script's strings."""
    constants = (node.value for node in ast.walk(_parse(script)) if isinstance(node, ast.Constant))
    return [value for value in constants if isinstance(value, str)]


def _name(statement: ast.stmt) -> str:
    """A statement's first line, spelt the same however the script is laid out."""
    return ast.unparse(statement).partition("\n")[0][:200]


@lru_cache(maxsize=256)
def statement_at(script: str, line: int) -> str:
    """The innermost statement that holds `line`."""
    holding = [
        node
        for node in ast.walk(_parse(script))
        if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0)
    ]
    return _name(holding[-1]) if holding else ""


def closing_statements(script: str) -> set[str]:
    """The statements from the last one that does more than print or assert."""
    closing: list[ast.stmt] = []
    for statement in reversed(_parse(script).body):
        closing.append(statement)
        if not _name(statement).startswith(("print(", "assert ", "'", '"')):
            break
    return {
        _name(node) for statement in closing for node in ast.walk(statement) if isinstance(node, ast.stmt)
    }


def checks_itself(script: str) -> bool:
    """Whether the script has a way to fail on purpose."""
    return any(
        isinstance(node, ast.Assert | ast.Raise)
        or (isinstance(node, ast.Call) and any(word in ast.unparse(node.func) for word in ("assert", "exit")))
        for node in ast.walk(_parse(script))
    )
