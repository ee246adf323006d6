"""YAML as plain data that remembers each value's line, and what was typed."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from glandwise import limits
from glandwise.errors import InputError

Place = tuple[str | int, ...]
TAG = "tag:yaml.org,2002:"


@dataclass
class Document:
    name: str
    data: Any = None
    lines: dict[Place, int] = field(default_factory=dict)
    typed: dict[Place, str] = field(default_factory=dict)
    """The text of each value that was read as a number or a truth value."""
    problems: list[str] = field(default_factory=list)

    def find(self, location: Iterable[str | int]) -> Place:
        """The longest path in the document along a location, which may hold extra steps."""
        place: Place = ()
        for step in location:
            if (*place, step) in self.lines:
                place = (*place, step)
        return place

    def describe(self, place: Place) -> str:
        """As `study.yaml, line 7: analyses.stability`."""
        line = self.lines.get(place)
        start = f"{self.name}, line {line}" if line else self.name
        keys = ".".join(step for step in place if isinstance(step, str))
        return f"{start}: {keys}" if keys else start

    def restore_text(self, place: Place) -> bool:
        """Put back what was typed, so that `010` and `1.10` survive in a text field."""
        if place not in self.typed or not place:
            return False
        parent = self.data
        for step in place[:-1]:
            parent = parent[step]
        parent[place[-1]] = self.typed.pop(place)
        return True


def read_document(path: Path) -> Document:
    try:
        if path.stat().st_size > limits.SPEC_BYTES:
            raise InputError(f"{path} is over the limit of {limits.SPEC_BYTES:,} bytes for a spec")
        return parse_document(path.read_text("utf-8-sig"), path.name)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None


def parse_document(text: str, name: str) -> Document:
    yaml = YAML(typ="safe", pure=True)
    try:
        root = yaml.compose(text)
    except MarkedYAMLError as error:
        raise InputError(_syntax_problem(error, text, name)) from None
    except RecursionError:
        raise InputError(f"{name} is over the limit of {limits.SPEC_DEPTH} levels") from None
    except YAMLError as error:
        raise InputError(f"{name} is not valid YAML: {error}") from None
    document = Document(name)
    if root is not None:
        document.data = _Builder(document, yaml).value(root, (), root)
    return document


def data_document(data: Mapping[str, Any], name: str) -> Document:
    """Python data in the place of YAML. It has no lines."""
    document = Document(name)

    def copied(value: Any, place: Place) -> Any:
        document.lines[place] = 0
        if isinstance(value, Mapping):
            return {str(key): copied(item, (*place, str(key))) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [copied(item, (*place, index)) for index, item in enumerate(value)]
        if isinstance(value, int | float):
            document.typed[place] = str(value)
        return value

    document.data = copied(data, ())
    return document


def _syntax_problem(error: MarkedYAMLError, text: str, name: str) -> str:
    mark = error.problem_mark or error.context_mark
    first = (error.context_mark or mark).line
    nearby = "\n".join(text.splitlines()[first : mark.line + 1])
    hints = {
        r"\t": "Indent with spaces, not tabs.",
        r"[{,] *#\w{6}": "Put colours in quotes.",
        r'"[^"]*\\': "Put a path with backslashes in single quotes.",
        r"[\[ ]\*": "Put a pattern that starts with * in quotes.",
    }
    hint = next((f" {hint}" for pattern, hint in hints.items() if re.search(pattern, nearby)), "")
    started = f" ({error.context} from line {first + 1})" if first != mark.line else ""
    return f"{name}, line {mark.line + 1}: not valid YAML: {error.problem}{started}.{hint}"


class _Builder:
    """Expands aliases and merges, within limits."""

    def __init__(self, document: Document, yaml: YAML) -> None:
        self.document, self.yaml, self.count = document, yaml, 0

    def value(self, node: Node, place: Place, start: Node) -> Any:
        self._count(node, len(place))
        self.document.lines[place] = start.start_mark.line + 1
        if isinstance(node, SequenceNode):
            return [self.value(item, (*place, n), item) for n, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            pairs = self._pairs(node, len(place)).items()
            return {name: self.value(item, (*place, name), key) for name, (key, item) in pairs}
        kind = str(node.tag).removeprefix(TAG)
        if kind == "null":
            return None
        if kind in ("int", "float", "bool"):
            try:
                number = self.yaml.constructor.construct_object(node)
            except ValueError, KeyError:
                return node.value
            self.document.typed[place] = node.value
            return number
        if kind not in ("str", "timestamp", "value"):
            self._problem(node, f"the tag {node.tag} is not supported")
        return node.value

    def _pairs(self, node: MappingNode, depth: int) -> dict[str, tuple[Node, Node]]:
        own: dict[str, tuple[Node, Node]] = {}
        merged: dict[str, tuple[Node, Node]] = {}
        for key, item in node.value:
            self._count(key, depth)
            if key.tag == TAG + "merge":
                for source in item.value if isinstance(item, SequenceNode) else [item]:
                    if isinstance(source, MappingNode):
                        merged = self._pairs(source, depth + 1) | merged
                    else:
                        self._problem(key, "only a mapping can be merged with <<")
            elif not isinstance(key, ScalarNode):
                self._problem(key, "a key must be plain text")
            elif key.value in own:
                first = own[key.value][0].start_mark.line + 1
                self._problem(key, f"'{key.value}' is repeated: it is on line {first} too")
            else:
                own[key.value] = key, item
        return merged | own

    def _count(self, node: Node, depth: int) -> None:
        self.count += 1
        if self.count > limits.SPEC_VALUES or depth > limits.SPEC_DEPTH:
            self._problem(
                node,
                f"with its aliases expanded, the spec is over the limit of {limits.SPEC_VALUES:,} "
                f"values or {limits.SPEC_DEPTH} levels",
            )
            raise InputError(self.document.problems[-1])

    def _problem(self, node: Node, text: str) -> None:
        self.document.problems.append(
            f"{self.document.name}, line {node.start_mark.line + 1}: {text}"
        )
