"""Runs on a node, before each module. It keeps what Python has compiled of Ansible's modules.

A module arrives as a zip of sources, about 30 of which are the same for every task. Python compiles each one twice,
which is two fifths of a short task's time. The code is kept under the digest of its source, and holds no argument of a
task.
"""

from __future__ import annotations

import _imp
import hashlib
import marshal
import os
import stat
import sys
import zipimport
from contextlib import suppress
from functools import lru_cache
from importlib.util import MAGIC_NUMBER
from types import CodeType

# The node role makes this directory, and empties it for each run.
DIRECTORY = "/run/spraycan-modules"

compile_anew = zipimport._compile_source  # type: ignore[attr-defined]


def is_private(directory: str) -> bool:
    """Holds if no other user can have put code there."""
    try:
        info = os.lstat(directory)
    except OSError:
        return False
    return stat.S_ISDIR(info.st_mode) and info.st_uid == os.geteuid() and info.st_mode & 0o077 == 0


def path_of(source: bytes) -> str:
    compiler = f"{sys.implementation.name} {sys.hexversion} {MAGIC_NUMBER.hex()} {sys.flags.optimize}\n"
    return os.path.join(DIRECTORY, hashlib.sha256(compiler.encode() + source).hexdigest())


def save(path: str, code: CodeType) -> None:
    """Leaves a whole file or none, as modules may run at once, and the disk may be full."""
    unfinished = f"{path}.{os.getpid()}"
    try:
        with open(unfinished, "xb") as file:
            marshal.dump(code, file)
        os.rename(unfinished, path)
    except OSError:
        with suppress(OSError):
            os.remove(unfinished)


def load(path: str, name: str) -> CodeType:
    with open(path, "rb") as file:
        code: CodeType = marshal.loads(file.read())
    _imp._fix_co_filename(code, name)  # type: ignore[attr-defined]
    return code


def load_or_compile(name: str, source: bytes) -> CodeType:
    path = path_of(source)
    with suppress(OSError, EOFError, ValueError, TypeError):
        return load(path, name)
    code: CodeType = compile_anew(name, source)
    save(path, code)
    return code


# Without the directory, each source is still compiled only once for the task.
compile_source = load_or_compile if is_private(DIRECTORY) else compile_anew
zipimport._compile_source = lru_cache(maxsize=None)(compile_source)  # type: ignore[attr-defined]
