"""Sends spraycan_bytecode.py along with each module, in the script that Ansible wraps around it.

Only ansible-core 2.18 and older have that script. Any other is left as it is.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

# The script has cleared the working directory from its search path by now, and imports the module next.
BEFORE_IMPORT = "        sys.path.insert(0, modlib_path)\n"

# These are the Pythons whose zipimport has the function that is replaced. Older ones only have to parse the lines.
ADDITION = """\
        if (3, 8) <= sys.version_info < (3, 15):
            exec({source!a}, {{"__name__": "spraycan_bytecode"}})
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
