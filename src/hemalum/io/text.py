"""Reading users' text files, within a limit on size."""

from io import BufferedIOBase
from pathlib import Path
from typing import IO

from hemalum.errors import InputError

MAX_TEXT_BYTES = 500_000_000


def read_text(path: Path) -> str:
    return decode_text(path.name, read_bytes(path))


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return read_limited(path.name, file)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def read_limited(name: str, file: IO[bytes] | BufferedIOBase) -> bytes:
    data = bytearray()
    while piece := file.read(1 << 24):
        data += piece
        if len(data) > MAX_TEXT_BYTES:
            raise InputError(f"{name} holds more than {MAX_TEXT_BYTES // 10**6} MB. Split it.")
    return bytes(data)


def decode_text(name: str, data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f'{name} is not UTF-8 text. Save it as UTF-8 (in Excel, as "CSV UTF-8").'
        ) from error
