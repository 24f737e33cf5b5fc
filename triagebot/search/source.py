"""A script as statements to cut out or unwrap, leaving the rest of its text as written."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from triagebot.syntax import DEFINITIONS, IMPORTS, bound_names, last_line, parse

Block = Sequence[ast.stmt]
_Edit = tuple[int, int, bytes]  # replace these offsets with this text

_LINE_END = re.compile(rb"[ \t;]*(#[^\r\n]*)?(\r\n?|\n|\Z)")
_SEMICOLON = re.compile(rb"[ \t]*;[ \t]*")


class Source:
    """One version of a script. Each method gives the text of a smaller one, which may not compile."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tree = parse(text) or ast.Module([], [])
        self.blocks = [block for node in ast.walk(self.tree) for block in _blocks(node)]  # outermost first
        self._bytes = text.encode()  # columns in the tree count bytes
        self._lines = self._bytes.splitlines(keepends=True)
        self._offsets = [0, *accumulate(map(len, self._lines))]
        self._in_string = {
            row
            for node in ast.walk(self.tree)
            if isinstance(node, ast.Constant | ast.JoinedStr)
            for row in range(node.lineno, last_line(node))
        }

    def without_comments(self) -> str:
        """Without blank lines and lines that hold only a comment."""
        rows = enumerate(self._lines)
        kept = (line for row, line in rows if row in self._in_string or line.strip()[:1] not in (b"", b"#"))
        return b"".join(kept).decode()

    def without(self, block: Block, dropped: Block) -> str:
        return self._apply(self._cuts(block, dropped))

    def variants(self) -> Iterator[str]:
        """Every text that is one small change away, the likeliest to keep the bug first."""
        loaded = {node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name)}
        for block in self.blocks:
            for statement in block:
                if isinstance(statement, IMPORTS):
                    yield from self._with_fewer_names(statement, loaded)
                elif isinstance(statement, DEFINITIONS):
                    yield from self._undecorated(statement)
                    yield from self._inlined(block, statement)
                else:
                    yield from (self._apply([self._move(inner, statement)]) for inner in _blocks(statement))
        for block in self.blocks:
            yield from (self.without(block, [statement]) for statement in block)

    def _with_fewer_names(self, statement: ast.Import | ast.ImportFrom, loaded: set[str]) -> Iterator[str]:
        """The import without its unused names; failing that (one has a side effect), without each."""
        unused = [alias for alias in statement.names if loaded.isdisjoint(bound_names(alias))]
        for dropped in [unused, *([alias] for alias in unused)]:
            names = [ast.unparse(alias) for alias in statement.names if alias not in dropped]
            if names and dropped:
                head = re.split(r"\bimport\b", ast.unparse(statement))[0]
                yield self._apply([(*self._span(statement), f"{head}import {', '.join(names)}".encode())])

    def _undecorated(
        self, definition: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    ) -> Iterator[str]:
        for node in definition.decorator_list:
            yield self._apply([(self._offsets[node.lineno - 1], self._offsets[last_line(node)], b"")])

    def _inlined(self, block: Block, definition: ast.stmt) -> Iterator[str]:
        """With the body of a function such as `main` in place of its call."""
        if isinstance(definition, ast.FunctionDef):
            inside = set(ast.walk(definition))
            for call in (
                statement for other in self.blocks for statement in other if statement not in inside
            ):
                if isinstance(call, ast.Expr) and ast.unparse(call) == f"{definition.name}()":
                    yield self._apply([self._move(definition.body, call), *self._cuts(block, [definition])])

    def _span(self, statement: ast.stmt) -> tuple[int, int]:
        first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
        end = self._offsets[last_line(statement) - 1] + (statement.end_col_offset or 0)
        return self._offsets[first - 1] + statement.col_offset, end

    def _cuts(self, block: Block, dropped: Block) -> list[_Edit]:
        if len(dropped) == len(block) and block is not self.tree.body:
            return [(self._span(block[0])[0], self._span(block[-1])[1], b"pass")]
        return list(map(self._cut, dropped))

    def _cut(self, statement: ast.stmt) -> _Edit:
        """Remove a statement with its lines, or with its semicolon if it shares them."""
        start, end = self._span(statement)
        before = self._bytes[start - statement.col_offset : start]
        if semicolon := _SEMICOLON.match(self._bytes, end):
            return start, semicolon.end(), b""
        if not before.strip() and (line_end := _LINE_END.match(self._bytes, end)):
            return start - len(before), line_end.end(), b""
        return start - len(before) + len(before.rstrip(b"; \t")), end, b""

    def _move(self, block: Block, target: ast.stmt) -> _Edit:
        """Put a block in the place of a statement, at that statement's indentation."""
        start, end = self._span(block[0])[0], self._span(block[-1])[1]
        old, new = (self._lines[node.lineno - 1][: node.col_offset] for node in (block[0], target))
        first, *rest = self._bytes[start:end].splitlines(keepends=True)
        rows = enumerate(rest, last_line(block[-1]) - len(rest))
        moved = (
            new + line[len(old) :] if line.startswith(old) and row not in self._in_string else line
            for row, line in rows
        )
        return (*self._span(target), first + b"".join(moved))

    def _apply(self, edits: Iterable[_Edit]) -> str:
        text, done = b"", 0
        for start, end, replacement in sorted(edits):
            text += self._bytes[done:start] + replacement
            done = end
        return (text + self._bytes[done:]).decode()


def dependencies(block: Block) -> dict[ast.stmt, set[ast.stmt]]:
    """For each statement, those of the same block that define the names it reads."""
    definers: dict[str, list[ast.stmt]] = {}
    for statement in block:
        for name in _defines(statement):
            definers.setdefault(name, []).append(statement)
    order = {statement: index for index, statement in enumerate(block)}
    needs: dict[ast.stmt, set[ast.stmt]] = {statement: set() for statement in block}
    for statement in block:
        for name in {*_reads(statement), "*"} & definers.keys():  # any name may come from `import *`
            earlier = [other for other in definers[name] if order[other] < order[statement]]
            # A function looks its names up when it is called, which may be after any of them.
            needs[statement].update(definers[name] if isinstance(statement, DEFINITIONS) else earlier[-1:])
    return needs


def _blocks(node: ast.AST) -> Iterator[Block]:
    for _, value in ast.iter_fields(node):
        if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
            yield value


def _defines(node: ast.AST) -> set[str]:
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return {name}
        case ast.alias():
            return bound_names(node)
        case ast.Lambda() | ast.comprehension():
            return set()
    return {name for child in ast.iter_child_nodes(node) for name in _defines(child)}


def _reads(node: ast.AST) -> set[str]:
    names = {name for child in ast.iter_child_nodes(node) for name in _reads(child)}
    match node:
        case ast.Name(id=name, ctx=ast.Load() | ast.Del()) | ast.AugAssign(target=ast.Name(id=name)):
            return {name, *names}
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
            return names.difference(*map(_defines, ast.iter_child_nodes(node)))
    return names
