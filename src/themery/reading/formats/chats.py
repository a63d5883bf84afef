"""What the chats that come as JSON have in common."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from themery.core.errors import InputError
from themery.reading import limits
from themery.reading.streams import Stream


def parsed_json(stream: Stream) -> Any:
    try:
        return json.loads(stream.read_text(), strict=False)
    except json.JSONDecodeError as error:
        message = f"{stream.name} is not valid JSON at line {error.lineno:,}: {error.msg}."
        raise InputError(message) from None
    except RecursionError:
        raise limits.JSON_DEPTH.error(stream.name) from None


def objects_in(value: Any) -> Iterator[dict[str, Any]]:
    """The objects in what should be a list of them."""
    return (item for item in (value if isinstance(value, list) else ()) if isinstance(item, dict))


def time_of(seconds: Any) -> str | None:
    """Unix time in ISO form."""
    try:
        return datetime.fromtimestamp(int(float(seconds)), UTC).replace(tzinfo=None).isoformat()
    except (TypeError, ValueError, OverflowError, OSError):
        return None
