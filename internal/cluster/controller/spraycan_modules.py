"""Sends spraycan_bytecode.py along with each module, in the script that Ansible wraps around it.

Only ansible-core 2.18 and older have that script. Any other is left as it is.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

# The script has cleared the working directory from its search path by now, and imports the module next.
BEFORE_IMPORT = "        sys.path.insert(0, modlib_path)\n"

# These Pythons have the function of zipimport that is replaced, and a module runs without it too. Others only parse
# the lines: EL 7's Python 2.7.5 would refuse `exec` inside a nested function (bpo-21591).
ADDITION = """\
        if (3, 8) <= sys.version_info < (3, 15) and sys.implementation.name == "cpython":
            try:
                eval(compile({source!a}, "spraycan_bytecode", "exec"), {{"__name__": "spraycan_bytecode"}})
            except Exception:
                pass
"""


def extend_wrapper() -> None:
    builder = sys.modules.get("ansible.executor.module_common")
    wrapper = getattr(builder, "ACTIVE_ANSIBALLZ_TEMPLATE", "")
    if wrapper.count(BEFORE_IMPORT) != 1 or "spraycan_bytecode" in wrapper:
        return
    source = Path(__file__).with_name("spraycan_bytecode.py").read_text(encoding="utf-8")
    addition = ADDITION.format(source=source).replace("%", "%%")
    vars(builder)["ACTIVE_ANSIBALLZ_TEMPLATE"] = wrapper.replace(BEFORE_IMPORT, addition + BEFORE_IMPORT)


def install() -> None:
    # Ansible is not loaded when Python starts, and builds modules only in the workers that it forks.
    os.register_at_fork(before=extend_wrapper)
