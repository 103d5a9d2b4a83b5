"""XMP packets: their properties by namespace, whether written as attributes or as elements."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any
from xml.dom import minidom
from xml.parsers.expat import ExpatError

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
TIFF, EXIF = "http://ns.adobe.com/tiff/1.0/", "http://ns.adobe.com/exif/1.0/"
PANORAMA = "http://ns.google.com/photos/1.0/panorama/"
NOTE = "http://ns.adobe.com/xmp/note/"
_DECLARATIONS = "http://www.w3.org/2000/xmlns/"
_PACKET = (
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
    f'<rdf:RDF xmlns:rdf="{RDF}">{{}}</rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
)
Node = Any
"""An attribute or an element."""


def _descriptions(packet: bytes) -> list[Node]:
    """Those of a packet, each with the namespaces in force there. A faulty packet has none."""
    text = packet.decode(errors="replace")
    try:
        document = minidom.parseString(text[text.find("<") : text.rfind(">") + 1])
        roots = document.getElementsByTagNameNS(RDF, "RDF")
    except (ExpatError, RecursionError, ValueError):
        return []
    found = [each for root in roots[:1] for each in root.childNodes if each.localName]
    for description in found:
        above: Node = description
        while (above := above.parentNode) is not document:
            for name, value in above.attributes.items():
                if name.startswith("xmlns") and not description.hasAttribute(name):
                    description.setAttributeNS(_DECLARATIONS, name, value)
    return found


def _inside(element: Node) -> list[Node]:
    nodes = [*element.attributes.values(), *element.childNodes]
    return [node for node in nodes if node.namespaceURI not in (None, _DECLARATIONS)]


def _detach(node: Node) -> None:
    if node.nodeType == node.ATTRIBUTE_NODE:
        node.ownerElement.removeAttributeNode(node)
    else:
        node.parentNode.removeChild(node)


class Xmp:
    """The properties of some packets, as one."""

    def __init__(self, packets: Iterable[bytes] = ()) -> None:
        self._descriptions = [each for packet in packets for each in _descriptions(packet)]

    def _properties(self) -> Iterator[Node]:
        for description in self._descriptions:
            yield from (node for node in _inside(description) if node.namespaceURI != RDF)

    def _named(self, namespace: str, name: str) -> list[Node]:
        return [n for n in self._properties() if (n.namespaceURI, n.localName) == (namespace, name)]

    def values(self, namespace: str, name: str) -> list[str]:
        """A property's text, or that of each item of a list."""
        for node in self._named(namespace, name):
            is_element = node.nodeType == node.ELEMENT_NODE
            items = (is_element and node.getElementsByTagNameNS(RDF, "li")) or [node]
            return ["".join(t.nodeValue or "" for t in item.childNodes).strip() for item in items]
        return []

    def change(self, namespace: str, name: str, value: object) -> None:
        """Give a property that is there another value."""
        for node in self._named(namespace, name):
            if node.nodeType == node.ATTRIBUTE_NODE:
                node.value = str(value)
            elif node.firstChild:
                node.firstChild.nodeValue = str(value)

    def add(
        self, prefix: str, namespace: str, values: dict[str, object], *, rest: str = ""
    ) -> None:
        """Put properties first. `rest` is XML that goes with them. Nothing is escaped."""
        fields = "".join(f' {prefix}:{name}="{value}"' for name, value in values.items())
        start = f'<rdf:Description rdf:about="" xmlns:{prefix}="{namespace}"{fields}'
        packet = _PACKET.format(f"{start}{rest or '>'}</rdf:Description>")
        self._descriptions[:0] = _descriptions(packet.encode())

    def remove(self, is_unwanted: Callable[[str, str], object]) -> None:
        """Remove properties, and fields at any depth, by their namespace and name."""
        elements = list(self._descriptions)
        while elements:
            for node in _inside(elements.pop()):
                if is_unwanted(node.namespaceURI, node.localName):
                    _detach(node)
                elif node.nodeType == node.ELEMENT_NODE:
                    elements.append(node)

    def split_off(self, most_bytes: int) -> "Xmp":
        """Take out the largest properties, until the rest fit in so many bytes."""
        excess, taken = len(self.packet()) - most_bytes, Xmp()
        if excess > 0:
            taken = Xmp([self.packet()])
            pairs = zip(self._properties(), taken._properties(), strict=True)
            for own, copy in sorted(pairs, key=lambda pair: -_size(pair[0])):
                size = _size(own)
                _detach(own if excess > 0 else copy)
                excess -= size
        return taken

    def packet(self) -> bytes:
        """Empty if there is no property."""
        used = (d for d in self._descriptions if any(n.namespaceURI != RDF for n in _inside(d)))
        body = "".join(description.toxml() for description in used)
        return _PACKET.format(body).encode() if body else b""


def _size(node: Node) -> int:
    return len((node.value if node.nodeType == node.ATTRIBUTE_NODE else node.toxml()).encode())
