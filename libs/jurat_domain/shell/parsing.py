"""Parsing a shell line, with tree-sitter's grammar for Bash.

The grammar nests neighbouring commands inside redirections and here-documents, and misses some line ends.
So this module flattens the tree to commands and operators, and regroups them by the shell's precedence.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

from jurat_domain.shell.script import Command, Compound, Script, Unreadable, Word

if TYPE_CHECKING:
    from tree_sitter import Language, Node

NO_FILE = re.compile(r"/dev/(?:null|stdout|stderr|tty|console|fd/[12]|pts/\d+)|/proc/self/fd/[12]|\$null")
"""Places to write to that show the text or discard it."""

MAX_LENGTH = 200_000
MAX_NODES = 20_000
MAX_REREAD_CHARACTERS = 10_000_000
"""Bounds parsing time: in a here-document, the grammar rereads the line at each `$`."""

Token = Script | str

_OPERATORS = (";", "&", "&&", "||", "|", "|&", "!")
_JOINING = ("program", "list", "pipeline", "negated_command", "redirected_statement")
_SIMPLE = ("command", "declaration_command", "unset_command", "variable_assignment", "variable_assignments")
_BLOCKS = ("subshell", "compound_statement", "if_statement", "test_command")
_OPTIONAL = ("for_statement", "c_style_for_statement", "while_statement", "case_statement", "function_definition")
_STATEMENTS = (*_JOINING, *_SIMPLE, *_BLOCKS, *_OPTIONAL)
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "process_substitution", "arithmetic_expansion")
# After `!` or `time`, the grammar mistakes these keywords for program names. Such a line is Unreadable.
_KEYWORDS = {"then", "elif", "else", "fi", "do", "done", "esac", "{", "}", "!", "coproc"}
_NOT_PARSED = "it could not be parsed as a shell line"
_TO_FILE = re.compile(rf"""[1&]?>[>|]?+\s*+(?!&|["']?(?:{NO_FILE.pattern})(?![\w/.-]))""")
_LINE_END = re.compile(rb"(?<!\\)\n")
_UNESCAPED_DOLLAR = re.compile(r"(?<!\\)\$[\w?]+|(?<!\\)\$\{[^{}]*\}")
_ESCAPE = re.compile(r"\\(?:\n|(.))")
_ESCAPE_IN_QUOTES = re.compile(r'\\(?:\n|([$`"\\]))')


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def parse(line: str) -> Script:
    from tree_sitter import Parser

    if len(line) > MAX_LENGTH:
        raise Unreadable(f"it has more than {MAX_LENGTH:,} characters")
    if "<<" in line and sum(part.count("$") * len(part) for part in line.split("\n")) > MAX_REREAD_CHARACTERS:
        raise Unreadable("it has too many parts")
    reader = _Reader(line)
    root = Parser(_bash()).parse(reader.source).root_node
    if root.has_error:
        raise Unreadable(_NOT_PARSED)
    if root.descendant_count > MAX_NODES:
        raise Unreadable("it has too many parts")
    return reader.script(root.children)


class _Reader:
    def __init__(self, line: str) -> None:
        self.line, self.source = line, f"{line}\n".encode(errors="replace")
        self._functions: set[str] = set()

    def script(self, nodes: Iterable["Node"]) -> Script:
        return _sequence(self._tokens(nodes))

    def _text(self, node: "Node") -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace")

    def _position(self, offset: int) -> int:
        return offset if self.line.isascii() else len(self.source[:offset].decode(errors="replace"))

    def _tokens(self, nodes: Iterable["Node"]) -> list[Token]:
        tokens: list[Token] = []
        for node in nodes:
            if node.type in _OPERATORS:
                tokens.append(node.type)
            elif node.type in _JOINING:
                tokens += self._tokens(node.children)
            elif node.type in _SIMPLE:
                tokens += self._simple(node)
            elif node.type in _STATEMENTS:
                tokens.append(self._block(node))
            elif node.type.endswith("_redirect"):
                redirected = tokens.pop() if tokens and not isinstance(tokens[-1], str) else Command()
                assert not isinstance(redirected, str)
                tokens.append(self._redirected(redirected, node))
                # In `cat <<EOF && make`, the grammar puts `&& make` inside the redirection's node.
                tokens += self._tokens(each for each in node.children if each.type in (*_OPERATORS, *_STATEMENTS))
        return tokens

    def _simple(self, node: "Node") -> Iterator[Script]:
        parts = [node] if node.type == "variable_assignment" else node.children
        first = 0
        for index, (one, following) in enumerate(pairwise(parts), 1):
            if _LINE_END.search(self.source, one.end_byte, following.start_byte + 1):
                yield self._command(parts[first:index])
                first = index
        yield self._command(parts[first:])

    def _command(self, parts: list["Node"]) -> Script:
        written = [part for part in parts if not part.type.endswith(("_redirect", "comment", "subshell"))]
        names = {self._text(part) for part in written if part.type == "command_name"}
        if names & _KEYWORDS:
            raise Unreadable(_NOT_PARSED)
        if subshell := next((part for part in parts if part.type == "subshell"), None):
            if [self._text(part) for part in written] != ["time"]:
                raise Unreadable(_NOT_PARSED)
            return self._block(subshell)
        command: Script = Command(
            words=tuple(self._word(part) for part in written if part.type != "variable_assignment"),
            assignments=tuple(self._word(part) for part in written if part.type == "variable_assignment"),
            substitutions=tuple(self._substitutions(written)),
            line=self.line,
            span=(self._position(parts[0].start_byte), self._position(parts[-1].end_byte)),
        )
        for part in parts:
            if part.type.endswith("_redirect"):
                command = self._redirected(command, part)
        # The script defined a function of this name, so the real program may not run.
        return Compound("optional", (command,)) if names & self._functions else command

    def _redirected(self, script: Script, redirect: "Node") -> Script:
        if isinstance(script, Compound):
            return _into_file(script) if _TO_FILE.match(self._text(redirect)) else script
        parts = [part for part in redirect.children if part.type not in _STATEMENTS]
        # In `echo >file hello`, the grammar puts the argument `hello` inside the redirection's node.
        arguments = redirect.children_by_field_name("destination")[1:] + redirect.children_by_field_name("argument")
        redirects = [redirect, *(part for part in parts if part.type.endswith("_redirect"))]
        stdin = script.stdin
        if redirect.type == "herestring_redirect":
            stdin = self._word(parts[-1]).passed_on
        elif body := next((part for part in parts if part.type == "heredoc_body"), None):
            stdin = self._text(body)
            if any(part.type in _EXPANSIONS for part in body.children):
                stdin = _UNESCAPED_DOLLAR.sub("$UNKNOWN", stdin)
        return replace(
            script,
            words=(*script.words, *map(self._word, arguments)),
            substitutions=(*script.substitutions, *self._substitutions(parts)),
            stdin=stdin,
            reads_file=script.reads_file or parts[0].type == "<",
            writes_file=script.writes_file or any(_TO_FILE.match(self._text(part)) for part in redirects),
        )

    def _block(self, node: "Node") -> Script:
        if node.type == "subshell":
            return Compound("subshell", (self.script(node.children),))
        if node.type == "if_statement":
            return self._if(node.children, node.children)
        if node.type == "test_command":
            words = tuple(Word(text, text.strip("\"'"), text) for text in self._text(node).split())
            return Command(words, substitutions=tuple(self._substitutions([node])))
        if node.type == "compound_statement" and node.children[0].type == "{":
            return self.script(node.children)
        if node.type == "function_definition":
            self._functions.update(map(self._text, node.children_by_field_name("name")))
        return Compound("optional", tuple(self._statements_below(node)))

    def _if(self, clause: list["Node"], later: list["Node"]) -> Script:
        """`clause` has the nodes of an `if` or `elif`, and `later` includes the `elif` and `else` clauses after it."""
        then = [part.type for part in clause].index("then")
        others = [part for part in later if part.type in ("elif_clause", "else_clause")]
        otherwise: Script = Command()
        if others and others[0].type == "elif_clause":
            otherwise = self._if(others[0].children, others[1:])
        elif others:
            otherwise = self.script(others[0].children)
        return Compound("if", (self.script(clause[:then]), self.script(clause[then:]), otherwise))

    def _statements_below(self, node: "Node") -> Iterator[Script]:
        for is_statement, children in groupby(node.children, lambda child: child.type in (*_STATEMENTS, *_OPERATORS)):
            if is_statement:
                yield self.script(children)
            else:
                yield from (statement for child in children for statement in self._statements_below(child))

    def _substitutions(self, nodes: Iterable["Node"]) -> Iterator[Script]:
        for node in nodes:
            if node.type == "command_substitution":
                yield Compound("subshell", (self.script(node.children),))
            elif node.type == "process_substitution":
                yield Compound("background", (self.script(node.children),))
            else:
                yield from self._substitutions(node.children)

    def _word(self, node: "Node") -> Word:
        pieces = list(self._pieces(node))
        text = "".join(piece for piece, _ in pieces)
        passed_on = "".join("$UNKNOWN" if expands else piece for piece, expands in pieces)
        return Word(self._text(node).strip(), text, passed_on)

    def _pieces(self, node: "Node") -> Iterator[tuple[str, bool]]:
        """Yield the pieces of a word, each with whether the shell expands it."""
        text = self._text(node)
        if node.type in _EXPANSIONS:
            yield text, True
        elif node.type == "raw_string":
            yield text[1:-1], False
        elif node.type == "ansi_c_string":
            yield _ESCAPE.sub(r"\1", text[2:-1].replace("\\n", "\n").replace("\\t", "\t")), False
        elif node.type == "string":
            yield from self._quoted_pieces(node)
        elif node.children:
            yield from (piece for child in node.children for piece in self._pieces(child))
        else:
            yield _ESCAPE.sub(r"\1", text.lstrip()), False

    def _quoted_pieces(self, string: "Node") -> Iterator[tuple[str, bool]]:
        def literal(start: int, end: int) -> str:
            return _ESCAPE_IN_QUOTES.sub(r"\1", self.source[start:end].decode(errors="replace"))

        start = string.start_byte + 1
        for child in string.children:
            if child.type in _EXPANSIONS:
                yield literal(start, child.start_byte), False
                yield self._text(child), True
                start = child.end_byte
        yield literal(start, string.end_byte - 1), False


def _into_file(script: Script) -> Script:
    if isinstance(script, Command):
        return replace(script, writes_file=True)
    return Compound(script.kind, tuple(map(_into_file, script.parts)))


def _sequence(tokens: list[Token]) -> Script:
    parts: list[Script] = []
    pending: list[Token] = []
    for token in [*tokens, ";"]:
        is_whole = bool(pending) and not isinstance(pending[-1], str)
        if is_whole and token not in ("&&", "||", "|", "|&"):
            parts.append(Compound("background", (_and_or(pending),)) if token == "&" else _and_or(pending))
            pending = []
        if token not in (";", "&"):
            pending.append(token)
    if pending:
        raise Unreadable(_NOT_PARSED)
    return parts[0] if len(parts) == 1 else Compound("sequence", tuple(parts))


def _and_or(tokens: list[Token]) -> Script:
    for index in reversed(range(len(tokens))):
        if tokens[index] in ("&&", "||"):
            sides = _and_or(tokens[:index]), _and_or(tokens[index + 1 :])
            return Compound("and" if tokens[index] == "&&" else "or", sides)
    if tokens[:1] == ["!"]:
        return Compound("not", (_and_or(tokens[1:]),))
    parts = tuple(token for token in tokens if not isinstance(token, str))
    return parts[0] if len(parts) == 1 else Compound("pipeline", parts)
