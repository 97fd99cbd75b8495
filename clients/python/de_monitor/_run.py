"""One agent's run: what every adapter has to keep track of.

An adapter says what came before a model request, what the response held, and when the run ended. It passes generators,
so that a message which it cannot read fails here, and fails open.
"""

import os
import threading
import time
import uuid
from collections.abc import Iterable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial
from weakref import WeakValueDictionary

from ._client import Client, begin, outcome_of
from ._events import Event, approval, turn_end
from ._log import failing_open

# The run that is each session's main agent now. Another, beside it or inside one of its tools, is a subagent: mixed
# into one history, their calls would pass for repeats.
_main_runs: WeakValueDictionary[str, "Run"] = WeakValueDictionary()
_lock = threading.Lock()


@dataclass
class Batch:
    """Events that are ready to go, by whichever of the three ways suits the caller."""

    run: "Run"
    events: list[Event]
    can_inject: bool = False
    # It ends the turn, unless the server sends the agent back.
    is_offer: bool = False

    def send(self) -> str | None:
        return self._text(self._post(self.run.sending))

    async def asend(self) -> str | None:
        self.send_soon()
        return self._text(await outcome_of(self.run.sending) if self.events else None)

    def send_soon(self) -> None:
        """For a callback on the loop, which may neither block nor await."""
        if self.events:
            self.run.sending = begin(partial(self._post, self.run.sending))

    def _post(self, earlier: Future[str | None] | None) -> str | None:
        # A cancelled run's end must not overtake what came before it, which would open the turn again.
        if earlier:
            wait([earlier])
        return self.run.client.report(self.run.session, self.events, can_inject=self.can_inject)

    def _text(self, text: str | None) -> str | None:
        if text and self.can_inject:
            self.run.unheard = text
        if self.is_offer:
            self.run.settle_offer()
        return self.run.unheard


class Run:
    def __init__(self, session: str | None, host: str, client: Client | None, agent: str | None = None) -> None:
        self.session, self.client = str(session or uuid.uuid4()), client or Client()
        self._host, self._given_agent, self._agent = host, agent, agent
        # A text is kept until a response shows that the model got it, as a request may fail and be made again.
        self.unheard: str | None = None
        self.sending: Future[str | None] | None = None
        self._in_turn = self._is_closed = self._was_sent_back = False
        self._unanswered: set[object] = set()
        self._awaiting_approval: set[object] = set()
        # What has been sent since the last response.
        self._told: set[object] = set()
        self._last_words: list[str] = []
        self._summary: object = None

    def request(self, news: Iterable[Event], summary: object = None) -> Batch:
        """`news` follows the last response in the request. `summary` changes when the history is compacted."""
        events: list[Event] = []
        with failing_open("read a request"):
            events = self._new(list(news))
            if summary not in (None, self._summary):
                events.insert(0, {"type": "compaction"})
            self._summary = summary
        return self._batch(events, can_inject=True)

    def response(self, said: Iterable[Event], *, ends_turn: bool = False, can_continue: bool = False) -> Batch:
        """With `ends_turn`, a response that leaves no call to be answered is the last.

        With `can_continue` it is too, unless the batch gives a text. The adapter then asks the model once more.
        """
        events: list[Event] = []
        self.unheard, self._told, step = None, set(), uuid.uuid4().hex
        with failing_open("read a response"):
            events = [{**event, "step": step} for event in said]
        self._unanswered = _ids(events, "tool_call") - _ids(events, "tool_result")
        self._awaiting_approval = _ids(events, "approval")
        batch = self._batch(events)
        if self._unanswered or not batch.events:
            return batch
        # Whatever a server says, the agent goes back only once.
        if can_continue and not self._was_sent_back and not self._agent:
            offer = {"type": "turn_end", "can_continue": True, "ts": time.time()}
            return Batch(self, [*batch.events, offer], can_inject=True, is_offer=True)
        if ends_turn:
            batch.events += self.end().events[1:]
        return batch

    def settle_offer(self) -> None:
        if self.unheard:
            self._was_sent_back = True
        else:
            self._leave_turn()

    def tell(self, events: Iterable[Event]) -> Batch:
        return self._batch(list(events))

    def end(self, news: Iterable[Event] = (), *, may_resume: bool = False, error: BaseException | None = None) -> Batch:
        """However the run ended, so that the silence is no stall. `news` has results that no request followed.

        With `may_resume`, calls that are left open wait for the user. Ending that turn would cost it its STOP.
        """
        events: list[Event] = []
        with failing_open("read the last results"):
            events = [event for event in news if "call_id" in event and event["call_id"] in self._unanswered]
        self._unanswered -= _ids(events, "tool_result")
        # A subagent whose name was made up will not be heard of again.
        waiting = self._unanswered if may_resume and self._agent == self._given_agent else ()
        closing = [approval(call_id, "requested") for call_id in waiting] or [turn_end(error)]
        batch = self._batch([*events, *closing] if events or self._in_turn else [])
        self._leave_turn()
        return batch

    def close(
        self, news: Iterable[Event] = (), *, may_resume: bool = False, error: BaseException | None = None
    ) -> Batch:
        """`end`, for good. A cancelled run's last step may still be told of, and must not open the turn again."""
        batch = self.end(news, may_resume=may_resume, error=error)
        self._is_closed = True
        return batch

    def _leave_turn(self) -> None:
        self._in_turn = self._was_sent_back = False
        self.unheard, self._told = None, set()
        with _lock:
            if _main_runs.get(self.session) is self:
                del _main_runs[self.session]

    def _new(self, news: list[Event]) -> list[Event]:
        words = [event["text"] for event in news if event["type"] == "user_message" and not event.get("synthetic")]
        if words and not self._in_turn:
            # Results before the user's words are an earlier run's, which the server has or never needed.
            news = [event for event in news if "call_id" not in event or event["call_id"] in self._unanswered]
        # A run that begins with a result was paused, and someone has let the call through.
        asked = self._awaiting_approval if self._in_turn else _ids(news, "tool_result")
        granted, events = asked - _ids(news, "approval"), []
        for event in news:
            if _key(event) in self._told or (event["type"] == "user_message" and event["text"] == self.unheard):
                continue
            if event["type"] == "user_message" and self._in_turn and event["text"] in ("", *self._last_words):
                # A prompt's template ends every request so. Taken for the user, it would excuse any loop.
                event = {**event, "synthetic": True}
            elif event["type"] == "tool_result" and event["call_id"] in granted:
                events.append(approval(event["call_id"], "granted"))
            events.append(event)
        self._told.update(map(_key, news))
        self._last_words = words or self._last_words
        self._unanswered -= _ids(news, "tool_result")
        return events

    def _batch(self, events: list[Event], *, can_inject: bool = False) -> Batch:
        if not events or self._is_closed:
            return Batch(self, [])
        if not self._in_turn and not self._given_agent:
            with _lock:
                self._agent = None if _main_runs.setdefault(self.session, self) is self else uuid.uuid4().hex[:12]
        self._in_turn = True
        start = {"type": "session_start", "host": self._host}
        with failing_open("find the folder"):
            start["cwd"] = os.getcwd()
        common = {"agent": self._agent, "ts": time.time()}
        return Batch(self, [start, *(common | event for event in events)], can_inject)


def _ids(events: list[Event], kind: str) -> set[object]:
    return {event.get("call_id") for event in events if event["type"] == kind}


def _key(event: Event) -> object:
    return event["type"], event.get("call_id"), event.get("text")
