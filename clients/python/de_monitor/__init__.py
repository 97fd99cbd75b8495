"""Tells a de-monitor server what an agent does, and gives the agent's model the STOP.

`Session` watches a loop of your own. The modules `langchain`, `openai_agents` and `pydantic_ai` each need their
framework; this one needs none. Whatever goes wrong, the agent goes on unmonitored.
"""

from ._client import Client, areport, report
from ._events import Event, response
from ._session import Session

__all__ = ["Client", "Event", "Session", "areport", "report", "response"]
