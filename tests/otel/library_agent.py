"""An agent on a real framework, traced by a real library, with a scripted model.

usage: library_agent.py SETUP stuck|healthy [private]
"""

import asyncio
import importlib
import sys

if __name__ == "__main__":
    setup, script, *options = sys.argv[1:]
    rooms = [101] * 10 if script == "stuck" else list(range(101, 111))
    module = importlib.import_module(f"libraries.{setup}")
    asyncio.run(module.run(rooms, "private" in options))
