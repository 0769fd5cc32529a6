"""Streams the records of a JSON document, however large, and on however few lines."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import ijson

from metaindex.formats.io.source import MAX_RECORD_CHARACTERS, TOO_LONG, Source

# The same as orjson's fixed limit, which applies to JSON Lines.
MAX_DEPTH = 1024
PIECE_CHARACTERS = 1 << 14
OPENERS, CLOSERS = ("start_map", "start_array"), ("end_map", "end_array")
# BioASQ's 2013 training set opens like this, which is not JSON.
OPENING_OF_2013 = "{'articles'=["


def iter_items(
    source: Source, wrappers: Collection[str], around: dict[str, object] | None = None
) -> Iterator[tuple[int, object]]:
    """Yields the line and value of each item of a top-level array, or of one under a key in
    `wrappers`. A top-level object with no such array is itself the only item.

    At the end, `around` holds the keys of the last object that wrapped an array."""
    depth = items_depth = start = size = 0
    outer, item = ijson.ObjectBuilder(), ijson.ObjectBuilder()
    key, has_array = "", False
    for line, length, events in _events(source):
        size += length
        if size > MAX_RECORD_CHARACTERS:
            raise source.error(line, f"the record {TOO_LONG}")
        for event, value in events:
            before = depth
            depth += (event in OPENERS) - (event in CLOSERS)
            if depth > MAX_DEPTH:
                raise source.error(line, f"the JSON is nested deeper than {MAX_DEPTH:,} levels")
            if depth < items_depth:
                items_depth = 0
            elif items_depth:
                if before == items_depth:
                    item, start = ijson.ObjectBuilder(), line
                item.event(event, value)
                if depth == items_depth:
                    yield start, item.value
                    size = 0
            elif event == "start_array" and (depth == 1 or (depth == 2 and key in wrappers)):
                items_depth, has_array = depth, True
            else:
                if before == 0:
                    outer, start, key, has_array = ijson.ObjectBuilder(), line, "", False
                elif event == "map_key" and depth == 1:
                    key = value.lower()
                outer.event(event, value)
                if depth == 0 and not has_array:
                    yield start, outer.value
                    size = 0
                elif depth == 0 and around is not None:
                    around.clear()
                    around.update(dict.fromkeys(wrappers), **outer.value)


def _events(source: Source) -> Iterator[tuple[int, int, list[tuple[str, Any]]]]:
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, use_float=True, multiple_values=True)
    line = 1
    try:
        for line, piece in source.pieces(PIECE_CHARACTERS):
            if line == 1 and piece.startswith(OPENING_OF_2013):
                piece = piece.replace(OPENING_OF_2013, '{"articles":[', 1)
            if piece:
                parser.send(piece.encode())
                yield line, len(piece), events
                events.clear()
        parser.close()
        yield line, 0, events
    except (ijson.JSONError, UnicodeError) as error:
        # The message's later lines quote the file, where a submission has a password.
        message = error.args[0]
        text = message.decode(errors="replace") if isinstance(message, bytes) else str(message)
        cause = text.partition("\n")[0].rstrip(".")
        raise source.error(line, f"the JSON is cut off or corrupt ({cause})") from None
    finally:
        # Left open, the parser reports an early end when it is collected.
        with suppress(ijson.JSONError):
            parser.close()
