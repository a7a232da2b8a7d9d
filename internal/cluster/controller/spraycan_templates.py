"""Keeps the Jinja templates that Ansible has compiled.

Before ansible-core 2.19, each use of a variable compiles its definition again, and one download task of kubespray
reads its whole table of downloads many times. Only the compiled code is kept: every use still evaluates it.

Ansible forks a worker for each task and host. A worker sends what it compiles to its parent, so the next ones have it.
"""

from __future__ import annotations

import marshal
import os
import socket
import sys
from contextlib import suppress
from types import CodeType
from typing import Any

from jinja2 import Environment, nodes

MAX_TEMPLATES = 20_000
MAX_LENGTH = 10_000
MAX_MESSAGE = 100_000

# These decide, with the source, what a template compiles to.
SETTINGS = (
    "block_start_string",
    "block_end_string",
    "variable_start_string",
    "variable_end_string",
    "comment_start_string",
    "comment_end_string",
    "line_statement_prefix",
    "line_comment_prefix",
    "trim_blocks",
    "lstrip_blocks",
    "newline_sequence",
    "keep_trailing_newline",
    "autoescape",
    "finalize",
)

compiled: dict[str, CodeType] = {}
compile_anew = Environment.compile
parent = os.getpid()
# The parent's end and the workers', from the first fork on.
channel: list[socket.socket] = []


def can_be_kept(environment: Environment, tree: nodes.Template) -> bool:
    """Is false if Jinja would run a filter while it compiles, as the code of `{{ 60 | random }}` holds one number."""
    context = nodes.EvalContext(environment)
    for call in tree.find_all((nodes.Filter, nodes.Test)):
        try:
            call.as_const(context)
        except nodes.Impossible:
            continue
        except Exception:  # noqa: BLE001 - the compiler reports it
            return False
        return False
    return True


def key_of(environment: Environment, source: str) -> str:
    """Is one text, so that it can be sent. A role's own filter may take other arguments than the one that it hides."""
    settings = [getattr(environment, name) for name in SETTINGS]
    loaders = sys.modules["ansible.plugins.loader"]
    plugin_dirs = [loaders.filter_loader._extra_dirs, loaders.test_loader._extra_dirs]
    return repr((type(environment), source, list(environment.extensions), settings, plugin_dirs))


def compile_once(environment: Environment, source: Any, *args: Any, **options: Any) -> Any:
    """Takes the place of Environment.compile."""
    is_older_ansible = type(environment).__module__ == "ansible.template"
    if not is_older_ansible or args or options or not isinstance(source, str) or len(source) > MAX_LENGTH:
        return compile_anew(environment, source, *args, **options)
    key = key_of(environment, source)
    if key not in compiled:
        tree = environment.parse(source)
        if len(compiled) >= MAX_TEMPLATES or not can_be_kept(environment, tree):
            return compile_anew(environment, source)
        compiled[key] = compile_anew(environment, tree)
        send_to_parent(marshal.dumps((key, compiled[key])))
    return compiled[key]


def send_to_parent(message: bytes) -> None:
    """Never waits. What finds no room is compiled, and sent, by a later worker."""
    if os.getpid() != parent and channel and len(message) <= MAX_MESSAGE:
        with suppress(OSError):
            channel[1].send(message, socket.MSG_DONTWAIT)


def prepare_for_worker() -> None:
    """Gives the next worker the templates of those before it, and the plugins that each would load again."""
    if os.getpid() != parent or not hasattr(sys.modules.get("ansible.template"), "AnsibleEnvironment"):
        return
    if not channel:
        channel.extend(socket.socketpair(type=socket.SOCK_DGRAM))
    with suppress(BlockingIOError):
        while True:
            key, code = marshal.loads(channel[0].recv(MAX_MESSAGE, socket.MSG_DONTWAIT))
            compiled[key] = code
    loaders = sys.modules["ansible.plugins.loader"]
    loaders.filter_loader.get("bool")
    loaders.test_loader.get("match")


def install() -> None:
    Environment.compile = compile_once  # type: ignore[method-assign, assignment]
    os.register_at_fork(before=prepare_for_worker)
