"""A loop of your own."""

from collections.abc import Sequence
from typing import Any

from . import _formats as formats
from ._client import Client
from ._events import Event
from ._log import failing_open
from ._run import Run


class Session:
    """Watches a loop over Chat Completions, OpenAI's Responses or Anthropic's Messages.

        with Session("ticket-4711") as monitor:
            while True:
                monitor.before_model(messages)
                reply = client.chat.completions.create(model=model, messages=messages, tools=tools)
                monitor.after_model(reply)

    Leaving the block ends the turn, also on an error. Without a name, the session gets a random one.
    """

    def __init__(self, session: str | None = None, *, agent: str | None = None, client: Client | None = None) -> None:
        """`agent` names a subagent of the session."""
        self._run = Run(session, "python", client, agent)
        self._messages: Sequence[object] = ()

    @property
    def session(self) -> str:
        return self._run.session

    def before_model(self, messages: list[Any]) -> str | None:
        """Report what follows the last response in `messages`. A text for the model is appended, and returned."""
        return self._append(messages, self._run.request(formats.news(messages)).send())

    async def abefore_model(self, messages: list[Any]) -> str | None:
        return self._append(messages, await self._run.request(formats.news(messages)).asend())

    def after_model(self, reply: object, *, can_continue: bool = False) -> str | None:
        """Report the API's whole reply. One without calls ends the turn.

        With `can_continue`, it may return a STOP instead, once in a turn. Then keep the reply from the user, add it to
        the messages, and go round again: `before_model` adds the STOP.
        """
        return self._run.response(formats.said(reply), ends_turn=True, can_continue=can_continue).send()

    async def aafter_model(self, reply: object, *, can_continue: bool = False) -> str | None:
        return await self._run.response(formats.said(reply), ends_turn=True, can_continue=can_continue).asend()

    def report(self, *events: Event) -> None:
        """Report what the messages do not show, such as an approval."""
        self._run.tell(events).send()

    async def areport(self, *events: Event) -> None:
        await self._run.tell(events).asend()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._run.end(formats.news(self._messages), error=error).send()

    async def __aenter__(self) -> "Session":
        return self

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        await self._run.end(formats.news(self._messages), error=error).asend()

    def _append(self, messages: list[Any], text: str | None) -> str | None:
        self._messages = messages
        with failing_open("add its text"):
            # When a request is made again, it is there already.
            if text and formats.get(messages[-1], "content") != text:
                messages.append({"role": "user", "content": text})
        return text
