"""Makes the bundle's Ansible quicker. Python imports it at its start, unless SPRAYCAN_STOCK_ANSIBLE is set."""

import gc
import os

import spraycan_modules
import spraycan_templates

spraycan_modules.install()
spraycan_templates.install()

# Ansible makes many short-lived dictionaries for each task. By default Python collects after every 700.
gc.set_threshold(20_000)
# A worker's collector would visit, and so copy, all the memory that it shares with its parent.
os.register_at_fork(after_in_child=gc.freeze)
