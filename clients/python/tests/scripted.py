"""A scripted model behind three APIs, and the tool that it calls.

A step is a room to `book`, a list of rooms to book at once, a tool's name with its arguments, an item of the Responses
API, or an HTTP status to fail with. When the steps run out, or it is told to stop, it gives the next of its
`answers`, else "Done.".
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from de_monitor import Client

# A busy machine must not cost a test its STOP.
PATIENT = Client(timeout=30)
PROMPT = "Book a room"
STUCK, HEALTHY = ["closed"] * 8, list("abcdefgh")
# Of every response: 40 plain tokens, 20 read from the cache, 40 written to it, and 10 of output.
TOKENS, DOLLARS = 90, 0.04 + 0.002 + 0.08 + 0.05
CACHE = {"cached_tokens": 20, "cache_write_tokens": 40}


def book(room: str) -> str:
    """Book a room."""
    if room == "on fire":
        raise RuntimeError("the room is on fire")
    return "Error: the cost centre is closed" if room == "closed" else f"Booked {room}"


def chat(number, calls, text):
    made = [
        {"index": index, "id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
        for index, (call_id, name, args) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": text} | ({"tool_calls": made} if made else {})
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if made else "stop"}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110, "prompt_tokens_details": CACHE}
    return {"id": f"r{number}", "object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}


def responses(number, calls, text):
    said = {"type": "output_text", "text": text, "annotations": []}
    output = [
        {"id": f"item_{call_id}", "call_id": call_id, "status": "completed"}
        | ({"type": "function_call", "name": name, "arguments": json.dumps(args)} if name else args)
        for call_id, name, args in calls
    ] or [{"type": "message", "id": f"m{number}", "role": "assistant", "status": "completed", "content": [said]}]
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110, "input_tokens_details": CACHE}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    return {"id": f"r{number}", "object": "response", "created_at": 1, "output": output, "usage": usage}


def messages(number, calls, text):
    content = [{"type": "tool_use", "id": call_id, "name": name, "input": args} for call_id, name, args in calls]
    usage = {"input_tokens": 40, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 40, "output_tokens": 10}
    content = content or [{"type": "text", "text": text}]
    return {"id": f"r{number}", "type": "message", "role": "assistant", "content": content, "usage": usage}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        step = self.server.next_step(request) if request.get("tools") else []
        if isinstance(step, int):
            return self.answer(step, "application/json", '{"error": {"message": "scripted failure"}}')
        number, calls = f"{self.server.server_port}_{len(self.server.heard)}", []
        for index, call in enumerate(step if isinstance(step, list) else [step]):
            named = ("book", {"room": call}) if isinstance(call, str) else call
            calls.append((f"call_{number}_{index}", *((None, call) if isinstance(call, dict) else named)))
        wire = {"completions": chat, "responses": responses, "messages": messages}[self.path.split("/")[-1]]
        reply = wire(number, calls, None if calls else next(self.server.answers, "Done.")) | {"model": "scripted"}
        if not request.get("stream"):
            return self.answer(200, "application/json", json.dumps(reply))
        reply["object"], reply["choices"][0]["delta"] = "chat.completion.chunk", reply["choices"][0].pop("message")
        self.answer(200, "text/event-stream", f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n")

    def answer(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    def __init__(self, steps):
        super().__init__(("127.0.0.1", 0), Handler)
        # `heard` has the last message of each request.
        self.steps, self.heard, self.obeys = list(steps), [], True
        self.answers = iter(())
        self.access = {"base_url": f"http://127.0.0.1:{self.server_port}", "api_key": "none", "max_retries": 0}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def next_step(self, request):
        last = (request.get("messages") or request["input"])[-1]
        self.heard.append(str(last.get("content") or last.get("output")))
        told = self.obeys and self.heard[-1].startswith(("STOP. ", "WRAP UP. "))
        return self.steps.pop(0) if self.steps and not told else []

    def told(self, word="STOP. "):
        """The numbers of the requests that ended in such a text."""
        return [number for number, text in enumerate(self.heard, 1) if text.startswith(word)]
