"""Finds the LangGraph run that a model request is part of, and ends its turn when it ends.

No middleware hears of an interrupt, the recursion limit, or another node's error. Only a callback handler does, and
middleware cannot add one to its graph. So the handlers here are registered with LangChain for the whole process, as
its tracers are. They keep the ids of the runs in progress, and read nothing from a graph that is not watched.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langchain_core.tracers.context import register_configure_hook
from langgraph.errors import GraphBubbleUp, GraphInterrupt

from ._client import Client
from ._events import Event
from ._run import Run


@dataclass
class Link:
    parent: UUID | None
    is_node: bool


@dataclass
class Watched:
    run: Run
    # The results in the graph's output.
    last_news: Callable[[Any], Iterable[Event]]
    # The node that asked the model last.
    node: UUID | None


_links: dict[UUID, Link] = {}
_watched: dict[UUID, Watched] = {}
_lock = threading.Lock()


def run_of(config: RunnableConfig, client: Client | None, last_news: Callable[[Any], Iterable[Event]]) -> Run | None:
    """`None` outside a graph."""
    nodes = list(_nodes_above(getattr(config.get("callbacks"), "parent_run_id", None)))
    if not nodes:
        return None
    (node, graph), outermost = nodes[0], nodes[-1][1]
    thread = config.get("configurable", {}).get("thread_id")
    # This names a nested graph by the task that runs it, which stays the same when that is resumed.
    place = config.get("metadata", {}).get("langgraph_checkpoint_ns", "").rpartition("|")[0]
    is_tool = any(task.startswith("tools:") for task in place.split("|"))
    with _lock:
        shared = _watched.get(graph)
        # Nodes that run side by side are different agents.
        owner = node if node in _watched or (shared and shared.node != node and shared.node in _links) else graph
        if owner not in _watched:
            agent = place.rpartition(":")[2] if is_tool and owner == graph else None
            session = str(outermost if thread is None else thread)
            _watched[owner] = Watched(Run(session, "langchain", client, agent), last_news, node)
        _watched[owner].node = node
        return _watched[owner].run


def _nodes_above(run_id: UUID | None) -> Iterator[tuple[UUID, UUID]]:
    """Each node with its graph, innermost first."""
    while run_id and (link := _links.get(run_id)):
        if link.is_node and link.parent:
            yield run_id, link.parent
        run_id = link.parent


class _Links(BaseCallbackHandler):
    """Does no IO, so an async run need not give it a thread."""

    run_inline = True

    def on_chain_start(self, *_: object, run_id: UUID, parent_run_id: UUID | None = None, **told: Any) -> None:
        is_node = any(tag.startswith("graph:step:") for tag in told.get("tags") or ())
        _links[run_id] = Link(parent_run_id, is_node)

    def on_chain_end(self, *_: object, run_id: UUID, **__: object) -> None:
        _links.pop(run_id, None)

    on_tool_start = on_chain_start
    on_chain_error = on_tool_end = on_tool_error = on_chain_end


class _Ends(BaseCallbackHandler):
    """Blocks, so an async run calls it in a thread."""

    ignore_llm = ignore_chat_model = ignore_agent = ignore_retriever = ignore_retry = ignore_custom_event = True

    @property
    def ignore_chain(self) -> bool:
        return not _watched

    def on_chain_end(self, outputs: object, *, run_id: UUID, **_: object) -> None:
        if watched := _watched.pop(run_id, None):
            messages = outputs.get("messages", ()) if isinstance(outputs, Mapping) else ()
            watched.run.close(watched.last_news(messages), may_resume=True).send()

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: object) -> None:
        if watched := _watched.pop(run_id, None):
            # A nested graph is interrupted, or gives its parent a command, by raising.
            failure = None if isinstance(error, GraphBubbleUp) else error
            watched.run.close(may_resume=isinstance(error, GraphInterrupt), error=failure).send()


for _handler in (_Links(), _Ends()):
    register_configure_hook(ContextVar("de_monitor", default=_handler), inheritable=True)
