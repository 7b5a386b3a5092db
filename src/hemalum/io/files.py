"""Writing files so that a failure never leaves half of one, and knowing files again."""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SIGNED_BYTES = 65_536


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has ended without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{secrets.token_hex(4)}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except PermissionError as error:  # It would name the scratch file.
        raise PermissionError(error.errno, error.strerror, str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def signature(path: Path) -> str:
    """Tells one image from another of the same name, without reading all of a slide."""
    try:
        if path.is_dir():
            files = [each for each in sorted(path.rglob("*")) if each.is_file()]
            content = repr([(each.name, each.stat().st_size) for each in files]).encode()
        else:
            size = path.stat().st_size
            with path.open("rb") as file:
                content = b"%d" % size + file.read(SIGNED_BYTES)
                file.seek(size // 2)
                content += file.read(SIGNED_BYTES)
    except OSError:  # Opening the image will say why.
        return ""
    return hashlib.sha256(content).hexdigest()[:16]
