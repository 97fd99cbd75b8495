"""The alert rules and the Grafana dashboard, against a real Prometheus that scrapes a real de-monitor."""

import json
import re
import socket
import subprocess
import time
import urllib.request
from pathlib import Path
from urllib.error import URLError
from urllib.parse import urlencode

ROOT = Path(__file__).resolve().parents[2]
RULES = ROOT / "examples/prometheus/alerts.yml"
PANELS = json.loads((ROOT / "examples/grafana/dashboard.json").read_text())["panels"]


def test_each_rule_fires_on_its_fault_and_not_before():
    subprocess.run(["promtool", "check", "rules", RULES], check=True)
    subprocess.run(["promtool", "test", "rules", ROOT / "tests/python/alerts_test.yml"], check=True)


def work(url, session):
    response = {"type": "assistant_message", "model": "gpt-5", "usage": {"input_tokens": 1000}}
    call = {"type": "tool_result", "tool": "Bash", "input": {"command": "make"}, "output": "no rule"}
    events = [{**event, "session": session} for event in [response, call] * 14]
    urllib.request.urlopen(f"{url}/events", json.dumps(events).encode()).close()


def test_every_panel_has_data_and_a_rule_fires(serve, tmp_path):
    url = serve()
    metrics = urllib.request.urlopen(f"{url}/metrics").read().decode()
    assert all(name in metrics for name in re.findall(r"de_monitor_\w+", RULES.read_text()))
    scrape = {"job_name": "de-monitor", "static_configs": [{"targets": [url.removeprefix("http://")]}]}
    often = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    settings = tmp_path / "prometheus.yml"
    settings.write_text(json.dumps({"global": often, "rule_files": [str(RULES)], "scrape_configs": [scrape]}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    flags = [f"--config.file={settings}", f"--storage.tsdb.path={tmp_path}/data", f"--web.listen-address={address}"]

    def has_data(query):
        try:
            reply = json.load(urllib.request.urlopen(f"http://{address}/api/v1/query?{urlencode({'query': query})}"))
        except URLError:
            return False
        return any(series["value"][1] != "NaN" for series in reply["data"]["result"])

    empty = [target["expr"].replace("$__rate_interval", "1m") for panel in PANELS for target in panel["targets"]]
    empty.append('ALERTS{alertname="AgentsNeedAPerson", alertstate="firing"}')
    with subprocess.Popen(["prometheus", *flags], stderr=subprocess.DEVNULL) as prometheus:
        try:
            for number in range(120):
                work(url, f"s{number}")
                if not (empty := [query for query in empty if not has_data(query)]):
                    break
                time.sleep(0.5)
        finally:
            prometheus.kill()
    assert empty == []
