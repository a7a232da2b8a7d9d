name: agent
description: A playbook that downloads a URL which it builds from a node's facts
playbook: agent.yml
