"""Reading requests: one JSON object a line, within limits that are checked before anything is parsed."""

import json
import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from anchorwatch_plugin.transports.limits import MAX_REQUEST_BYTES, TooComplex, count_values, leading_id

_BYTES_PER_VALUE = 80  # About what a parsed value costs beyond its text.

RequestId = str | int | float | None


class Code(IntEnum):
    PARSE_ERROR = -32700
    INVALID_REQUEST = -32600
    UNKNOWN_METHOD = -32601
    INVALID_PARAMS = -32602
    INTERNAL_ERROR = -32603
    FAILED = -32000
    UNKNOWN_SESSION = -32001
    OVER_LIMIT = -32002


class Refusal(Exception):
    def __init__(self, code: Code, message: str, request_id: RequestId = None) -> None:
        super().__init__(message)
        self.code, self.request_id = code, request_id


@dataclass(frozen=True)
class Request:
    id: RequestId
    wants_reply: bool
    method: str
    params: Any
    weight: int
    """Roughly the bytes of memory that it holds."""


def parse(line: bytes) -> Request:
    values = _count_values(line)
    try:
        message = json.loads(line.decode(), parse_constant=_not_json)
    except UnicodeDecodeError as error:
        raise Refusal(Code.PARSE_ERROR, "The request is not UTF-8 text.") from error
    except ValueError as error:
        raise Refusal(Code.PARSE_ERROR, f"The request is not JSON: {error}. Send one object a line.") from error
    if not isinstance(message, dict):
        raise Refusal(Code.INVALID_REQUEST, "A request is one JSON object on a line of its own; there are no batches.")
    request_id = message.get("id")
    if type(request_id) not in (str, int, float, type(None)) or request_id in (math.inf, -math.inf):
        raise Refusal(Code.INVALID_REQUEST, "`id` must be a string or a number.")
    if message.get("jsonrpc") != "2.0" or not isinstance(message.get("method"), str):
        raise Refusal(Code.INVALID_REQUEST, 'A request needs `"jsonrpc": "2.0"` and a `method`.', request_id)
    weight = len(line) + values * _BYTES_PER_VALUE
    return Request(request_id, "id" in message, message["method"], message.get("params", {}), weight)


def _count_values(line: bytes) -> int:
    if len(line) > MAX_REQUEST_BYTES:
        raise _over_limit(line, f"is longer than {MAX_REQUEST_BYTES // 2**20} MiB")
    try:
        return count_values(line)
    except TooComplex as error:
        raise _over_limit(line, str(error)) from None


def _over_limit(line: bytes, problem: str) -> Refusal:
    message = f"The request {problem}. Nothing of it was recorded."
    return Refusal(Code.OVER_LIMIT, message, leading_id(line))


def _not_json(word: str) -> None:
    raise ValueError(f"{word} is not a JSON value")
