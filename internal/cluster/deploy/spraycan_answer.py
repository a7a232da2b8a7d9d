"""The task spraycan_answer, which hands its arguments to the spraycan command that runs the playbook.

It runs on the controller as the calling user, whatever the host's connection, and so also for a host that is down.
"""

from __future__ import annotations

import hashlib
import json
import os
from typing import Any

from ansible.plugins.action import ActionBase  # type: ignore


class ActionModule(ActionBase):  # type: ignore
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, bool]:
        host = str((task_vars or {})["inventory_hostname"])
        line = json.dumps({"host": host, "answer": self._task.args}, default=str)
        name = hashlib.sha256(host.encode()).hexdigest()
        with open(os.path.join(os.environ["SPRAYCAN_ANSWERS"], name), "a", encoding="ascii") as file:
            file.write(line + "\n")
        return {"changed": False}
