"""Matplotlib's SVG, made to follow dark mode, to serve a screen reader, and to share a page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from circuitcheck.pictures.palette import DARK
from circuitcheck.pictures.wording import printable

_SVG, _XLINK = "http://www.w3.org/2000/svg", "http://www.w3.org/1999/xlink"

# The light colours stay on the elements, so a viewer that knows no CSS shows those.
_DARKENING = "".join(
    f'.circuitcheck [style*="{part}: {light}"]{{{part}:{dark}!important}}'
    for light, dark in DARK.items()
    for part in ("fill", "stroke")
)
_STYLE = (
    ".circuitcheck *{stroke-linejoin:round}.circuitcheck text{pointer-events:none}"
    f"@media screen and (prefers-color-scheme:dark){{{_DARKENING}}}"
)


def finished(document: bytes, title: str, notes: Sequence[str], tips: Mapping[str, str]) -> bytes:
    """`tips` maps the ids of groups to what they show under the pointer."""
    root = ElementTree.fromstring(document)
    for element in list(root.iter()):
        # HTML knows only the usual prefixes, and ElementTree would make up its own.
        element.tag = element.tag.removeprefix(f"{{{_SVG}}}")
        if link := element.attrib.pop(f"{{{_XLINK}}}href", None):
            element.set("xlink:href", link)
        if element.tag == "g" and (tip := tips.get(element.attrib.pop("id", ""))):
            element.insert(0, _text("title", tip))
        if element.tag == "style":
            element.text = _STYLE
    for metadata in root.findall("metadata"):  # it holds the date, so no two runs would agree
        root.remove(metadata)
    root[:0] = [_text("title", title), _text("desc", " ".join(notes))]
    root.attrib |= {"xmlns": _SVG, "xmlns:xlink": _XLINK, "class": "circuitcheck", "role": "img"}
    return ElementTree.tostring(root, encoding="unicode").encode() + b"\n"


def _text(tag: str, text: str) -> Element:
    element = Element(tag)
    element.text = printable(text)
    return element
