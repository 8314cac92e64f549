#!/usr/bin/env python3
"""A policy for the `script` plugin: waits for as long as a maintenance notice says."""
import json
import re
import sys
from typing import Any


def decide(failure: dict[str, Any]) -> dict[str, Any]:
    notice = re.search(r"down for maintenance.*?(\d{1,3}) minutes", failure["stderr"])
    if not notice:
        return {"action": "default"}
    return {"action": "retry", "delay_ms": int(notice[1]) * 60_000, "reason": "maintenance"}


if __name__ == "__main__":
    json.dump(decide(json.load(sys.stdin)), sys.stdout)
