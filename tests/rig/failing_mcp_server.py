"""An MCP server on stdio whose one tool always fails, in a text that has no word for failure."""

import json
import sys

TOOL = {"name": "lookup", "description": "Look up", "inputSchema": {"type": "object", "properties": {"q": {}}}}

for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    result = {
        "initialize": {
            "protocolVersion": request.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "crm", "version": "1"},
        },
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"isError": True, "content": [{"type": "text", "text": "The quota for today is used up."}]},
    }.get(request["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
