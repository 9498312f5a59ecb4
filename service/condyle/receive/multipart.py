"""The parts of a multipart body (RFC 2046 5.1), none of them ever whole in memory."""

from collections import deque
from collections.abc import Iterable, Iterator

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError


class BrokenBodyError(Exception):
    """The body is malformed, or broke off. The message names no patient."""


def split_parts(chunks: Iterable[bytes], boundary: bytes) -> Iterator[Iterator[bytes]]:
    """Each part as pieces. What is left unread of one is skipped when the next is asked for."""
    pieces = _pieces(chunks, boundary)
    for _ in pieces:
        part = iter(lambda: next(pieces, None), None)
        yield part
        deque(part, maxlen=0)


def _pieces(chunks: Iterable[bytes], boundary: bytes) -> Iterator[bytes | None]:
    """The content of each part, between two Nones."""
    parsed: list[bytes | None] = []
    ended: list[bool] = []
    try:
        parser = MultipartParser(
            boundary,
            {
                "on_headers_finished": lambda: parsed.append(None),
                "on_part_data": lambda data, start, end: parsed.append(data[start:end]),
                "on_part_end": lambda: parsed.append(None),
                "on_end": lambda: ended.append(True),
            },
        )
        for chunk in chunks:
            parser.write(chunk)
            yield from parsed
            parsed.clear()
    except FormParserError as error:
        raise BrokenBodyError("the multipart body is malformed") from error
    if not ended:
        raise BrokenBodyError("the body ends before its closing boundary")
