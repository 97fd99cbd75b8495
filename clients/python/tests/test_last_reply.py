"""A last reply that breaks a rule is written again, before the customer sees it."""

import itertools
import json
import socket

import agents
import pytest
from agents_under_test import (
    langchain,
    langchain_agent,
    langchain_async,
    langgraph,
    langgraph_async,
    plain,
    plain_anthropic,
    plain_async,
    pydantic,
    pydantic_agent,
    pydantic_async,
    pydantic_streamed,
    run,
    sdk,
    sdk_agent,
    sdk_async,
    sdk_streamed,
)
from conftest import ROOT
from scripted import PATIENT, PROMPT, TOKENS

from de_monitor import Client
from de_monitor.openai_agents import DeMonitor

NO_DISCOUNTS = (ROOT / "docs/own-rules.md").read_text().split("```toml")[1].split("```")[0]
OFFER = "You can have 50% off."

each_agent = pytest.mark.parametrize(
    "agent",
    [
        *(plain, langchain, langgraph, sdk, pydantic),
        *(plain_async, langchain_async, langgraph_async, sdk_async, pydantic_async),
    ],
)


@pytest.fixture
def shop(serve):
    return serve(NO_DISCOUNTS)


@pytest.fixture
def generous(script):
    model = script("a")
    model.answers = iter([OFFER])
    return model


@each_agent
def test_the_customer_gets_only_the_second_reply(agent, shop, generous):
    assert run(agent, generous) == "Done."
    assert generous.told() == [3] and "no_discounts" in generous.heard[2]
    assert shop.counts("status", "steps", "stops", "tokens") == ["idle", 3, 1, 3 * TOKENS]


@each_agent
def test_a_stubborn_model_goes_back_once(agent, shop, generous):
    generous.answers = itertools.repeat(OFFER)
    assert run(agent, generous) == OFFER
    assert len(generous.heard) == 3 and shop.counts("status") == ["idle"]


@each_agent
def test_a_server_that_always_has_a_text_causes_no_loop(agent, script, impostor):
    def always(connection):
        connection.recv(1 << 16)
        connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps([{"inject": "STOP. Again."}]).encode())
        connection.shutdown(socket.SHUT_WR)

    impostor(always)
    model = script()
    assert run(agent, model) == "Done."
    assert len(model.heard) == 2


@pytest.mark.parametrize("agent", [plain_anthropic, sdk_streamed, pydantic_streamed])
def test_a_stop_that_cannot_be_delivered_is_counted(agent, shop, generous):
    assert run(agent, generous) == OFFER
    shop.wait_for("idle")
    assert shop.counts("stops") == [1] and shop.session["last_stop"]["outcome"] == "undelivered"


def test_the_first_reply_is_in_no_history(shop, generous):
    messages = langchain_agent(generous).invoke({"messages": PROMPT})["messages"]
    generous.answers = iter([OFFER])
    messages += pydantic_agent(generous).run_sync(PROMPT).all_messages()
    assert len(generous.told()) == 2 and OFFER not in str(messages) and "STOP" not in str(messages)


def test_an_sdk_session_gets_each_item_once(shop, generous):
    kept = agents.SQLiteSession("ticket")
    result = DeMonitor(client=PATIENT).run_sync(sdk_agent(generous), PROMPT, session=kept)
    items = str(result.to_input_list())
    assert result.final_output == "Done." and generous.told() == [3]
    assert items.count(PROMPT) == 1 and "STOP" not in items


def test_a_callback_gets_each_verdict_and_cannot_break_the_run(shop, generous, caplog):
    verdicts = []

    def keep_and_fail(verdict):
        verdicts.append(verdict)
        raise ValueError("a slip")

    assert run(plain, generous, Client(timeout=30, on_verdict=keep_and_fail)) == "Done."
    tripped = {finding["signal"] for verdict in verdicts for finding in verdict["findings"] if finding["tripped"]}
    assert tripped == {"no_discounts"} and "a slip" in caplog.text
