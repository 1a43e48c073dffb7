"""Read a DMQL query. Its names and values stay data: none is ever made into SQL."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from tablesurvey.tasks.concepts.classes import NamedClass, Predicate, class_of
from tablesurvey.tasks.outcomes import InputError

_PATTERN_NAMES = {"NAME": "a name", "STRING": "quoted text", "NUMBER": "a number"}
_PATTERN_NAMES |= {"DATE": "a date", "OPERATOR": "a comparison such as >"}
_SPELLINGS = {"==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">="}
_END = "$END"
# Characters shown on each side of an error in a long line.
_CONTEXT = 60


@dataclass(frozen=True)
class Query:
    database: str | None
    table: str
    title: str | None
    attributes: tuple[str, ...]
    target: NamedClass
    versus: tuple[NamedClass, ...]  # none in a characterisation
    aggregates: tuple[str, ...]  # that `analyze` asks for, such as "sum:Income"


def parse_query(text: str) -> Query:
    try:
        return _Builder().transform(_parser().parse(text))
    except UnexpectedToken as error:
        at_end = error.token.type == _END
        found = "the end of the query" if at_end else repr(str(error.token))
        position = len(text.rstrip()) if at_end else error.token.start_pos or 0
        expected = sorted({_terminal(name) for name in error.accepts or error.expected})
        problem = f"expected {' or '.join(expected)}, but found {found}"
        raise _syntax_error(text, position, problem) from error
    except UnexpectedCharacters as error:
        unclosed = error.char in "\"'“‘"
        problem = "this quote is never closed" if unclosed else f"{error.char!r} cannot stand here"
        raise _syntax_error(text, error.pos_in_stream or 0, problem) from error


@cache
def _parser() -> Lark:
    return Lark(
        Path(__file__).with_suffix(".lark").read_text("utf-8"), start="query", parser="lalr"
    )


def _terminal(name: str) -> str:
    if name in (_END, "<END-OF-FILE>"):
        return "the end of the query"
    return _PATTERN_NAMES.get(name) or repr(_parser().get_terminal(name).pattern.value)


def _syntax_error(text: str, position: int, problem: str) -> InputError:
    lines = text[:position].split("\n")
    before, after = lines[-1][-_CONTEXT:], text[position:].split("\n")[0][:_CONTEXT]
    return InputError(
        f"DMQL syntax error at line {len(lines)}, column {len(lines[-1]) + 1}: {problem}.\n"
        f"  {before.expandtabs()}{after.rstrip()}\n  {' ' * len(before.expandtabs())}^"
    )


@v_args(inline=True)
class _Builder(Transformer[Token, Query]):
    def NAME(self, token: Token) -> str:
        return str(token)

    NUMBER = DATE = NAME

    def OPERATOR(self, token: Token) -> str:
        return _SPELLINGS.get(token, str(token))

    def STRING(self, token: Token) -> str:
        return token[1:-1].replace(token[0] * 2, token[0])

    def _together(self, *parts: Any) -> tuple[Any, ...]:
        return parts

    def _joined(self, *parts: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(item for part in parts if part for item in part)

    names = classes = head = concepts = _together
    where = analyze = _joined

    def use(self, database: str) -> str:
        return database

    def member(self, attribute: str, concepts: tuple[str, ...]) -> tuple[Predicate, ...]:
        return (Predicate(attribute, concepts),)

    def stranger(self, attribute: str, concepts: tuple[str, ...]) -> tuple[Predicate, ...]:
        return (Predicate(attribute, concepts, "!="),)

    def compared(self, attribute: str, operator: str, bound: str) -> tuple[Predicate, ...]:
        return (Predicate(attribute, (bound,), operator),)

    def between(self, attribute: str, low: str, high: str) -> tuple[Predicate, ...]:
        return Predicate(attribute, (low,), ">="), Predicate(attribute, (high,), "<=")

    def count(self, *_: Any) -> tuple[str, ...]:
        return ()  # Every result has counts and shares.

    def distinct(self, _: Token, column: str) -> tuple[str, ...]:
        return (f"distinct:{column}",)

    def aggregate(self, function: str, column: str) -> tuple[str, ...]:
        return (f"{function.lower()}:{column}",)

    def named_class(self, name: str, predicates: tuple[Predicate, ...]) -> NamedClass:
        return NamedClass(name, predicates)

    def characteristics(
        self, head: Any, before: Any, table: str, where: Any, after: Any
    ) -> tuple[Any, ...]:
        title, first, attributes = head
        target = NamedClass(title, where or ()) if title else class_of(where or ())
        return table, title, attributes, target, (), self._joined(first, before, after)

    def comparison(self, head: Any, classes: Any, last: Any, table: str) -> tuple[Any, ...]:
        title, first, attributes = head
        return table, title, attributes, classes[0], classes[1:], self._joined(first, last)

    def query(self, database: str | None, statement: tuple[Any, ...]) -> Query:
        return Query(database, *statement)
