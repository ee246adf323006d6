"""What the three XML formats share."""

import io
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np
from defusedxml import DefusedXmlException, DTDForbidden, ElementTree

from glandwise import Floats, RegionError
from glandwise_plugins.annotations.drawing import as_points

NOT_XML = (ParseError, LookupError, ValueError)  # the last two are for unknown encodings


def root_tag(head: bytes) -> str | None:
    """The name of the first element, if these bytes start an XML file."""
    try:
        _, root = next(ElementTree.iterparse(io.BytesIO(head), ["start"], forbid_dtd=True))
    except DTDForbidden as doctype:
        return str(doctype.name)
    except NOT_XML:
        return None
    return str(root.tag)


def read_root(path: Path, tag: str) -> Element:
    try:
        content = path.read_bytes()
        # Entities can be defined only before the first element. The parser that refuses them is
        # slow, so it reads no further.
        next(ElementTree.iterparse(io.BytesIO(content), ["start"]))
        root = fromstring(content)
    except OSError as error:
        raise RegionError(f"it cannot be read: {error.strerror}") from None
    except DefusedXmlException:
        raise RegionError("it defines XML entities, and the limit on those is 0") from None
    except NOT_XML as error:
        raise RegionError(f"it is cut short or is not valid XML: {error}") from None
    if root.tag != tag:
        raise RegionError(f"its first element is <{root.tag}>, not <{tag}>")
    return root


def elements(parent: Element, route: str) -> list[Element]:
    """The elements at a route such as `Vertices/Vertex`. One that lies elsewhere is an error."""
    found, tag = parent.findall(route), route.rpartition("/")[2]
    if len(found) != len(parent.findall(f".//{tag}")):
        raise RegionError(f"a <{tag}> is out of place: it belongs at {parent.tag}/{route}")
    return found


def number(text: str | None, name: str) -> float:
    """Viewers write a decimal comma where the computer's language has one."""
    if text is None or not text.strip():
        raise RegionError(f"{name} is missing")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise RegionError(f"{name} is {text!r:.60}, which is not a number") from None


def numbers(texts: list[Any], name: str) -> list[float]:
    """`number` of each text. Most files hold only what `float` reads, which is far quicker."""
    try:
        return list(map(float, texts))
    except TypeError, ValueError:
        return [number(text, name) for text in texts]


def vertices(points: list[Element]) -> Floats:
    """From elements with the attributes `X` and `Y`."""
    x, y = (numbers([point.get(axis) for point in points], f"a point's {axis}") for axis in "XY")
    return as_points(np.column_stack([x, y]))
