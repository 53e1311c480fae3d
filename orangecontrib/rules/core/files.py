"""Saving a file so that a failed save leaves the old one as it was."""

import errno
import os
import secrets
import shutil
from pathlib import Path


def save_text(path: str | os.PathLike[str], text: str, encoding: str = "utf-8") -> None:
    """Write `text` with its line ends as they are. Spreadsheets need `encoding="utf-8-sig"`."""
    content = text.encode(encoding)
    target = Path(os.path.realpath(path))  # a link stays a link
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "Not a file that can be written", os.fspath(path))
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:  # name the user's file, not the draft
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        if draft.exists():
            draft.unlink()
