"""Keeps the Jinja templates that Ansible has compiled.

Before ansible-core 2.19, each use of a variable compiles its definition again, and one download task of kubespray
reads its whole table of downloads many times. Only the compiled code is kept: every use still evaluates it.
"""

from __future__ import annotations

from collections.abc import Hashable
from types import CodeType
from typing import Any

from jinja2 import Environment, nodes

MAX_TEMPLATES = 20_000
MAX_LENGTH = 10_000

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

compiled: dict[Hashable, CodeType] = {}
compile_anew = Environment.compile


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


def compile_once(environment: Environment, source: Any, *args: Any, **options: Any) -> Any:
    """Takes the place of Environment.compile."""
    is_older_ansible = type(environment).__module__ == "ansible.template"
    if not is_older_ansible or args or options or not isinstance(source, str) or len(source) > MAX_LENGTH:
        return compile_anew(environment, source, *args, **options)
    key = (type(environment), source, *environment.extensions, *(getattr(environment, name) for name in SETTINGS))
    if key not in compiled:
        tree = environment.parse(source)
        if len(compiled) >= MAX_TEMPLATES or not can_be_kept(environment, tree):
            return compile_anew(environment, source)
        compiled[key] = compile_anew(environment, tree)
    return compiled[key]


Environment.compile = compile_once  # type: ignore[method-assign, assignment]
