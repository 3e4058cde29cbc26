"""Loopback servers in each provider's own wire format.

Each first thinks and makes two calls, `mean(column="a")` and `mean(column="b")`, then answers.
"""

import json
import struct
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from nbcrew.events import Image

PIXEL = Image(
    "image/png",
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "YPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==",
)
THOUGHT, SIGNATURE, ANSWER = "Two means.", "c2lnbmVk", "Both are 3."
ARGUMENTS = [{"column": "a"}, {"column": "b"}]


def sse(*events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


def openai(first):
    def chunk(delta, finish=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        about = {"id": "c", "object": "chat.completion.chunk", "created": 0, "model": "m"}
        return about | {"choices": [choice]}

    calls = [
        {
            "index": at,
            "id": f"call_{at}",
            "type": "function",
            "function": {"name": "mean", "arguments": json.dumps(arguments)},
        }
        for at, arguments in enumerate(ARGUMENTS)
    ]
    deltas = [{"reasoning_content": THOUGHT}, *({"tool_calls": [call]} for call in calls)]
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    events = sse(
        *map(chunk, deltas if first else [{"content": ANSWER}]),
        chunk({}, "tool_calls" if first else "stop"),
        chunk({}) | {"choices": [], "usage": usage},
    )
    return events + "data: [DONE]\n\n"


def anthropic(first):
    thinking = (
        {"type": "thinking", "thinking": ""},
        {"type": "thinking_delta", "thinking": THOUGHT[:4]},
        {"type": "thinking_delta", "thinking": THOUGHT[4:]},
        {"type": "signature_delta", "signature": SIGNATURE},
    )
    calls = [
        (
            {"type": "tool_use", "id": f"toolu_{at}", "name": "mean", "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(arguments)},
        )
        for at, arguments in enumerate(ARGUMENTS)
    ]
    answer = ({"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER})
    usage = {"input_tokens": 100, "output_tokens": 1}
    if not first:
        usage |= {"input_tokens": 10, "cache_read_input_tokens": 90}
    message = {"id": "m", "type": "message", "role": "assistant", "content": [], "usage": usage}
    events = [{"type": "message_start", "message": message}]
    for index, (block, *deltas) in enumerate([thinking, *calls] if first else [answer]):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    stop = {"stop_reason": "tool_use" if first else "end_turn"}
    events.append({"type": "message_delta", "delta": stop, "usage": {"output_tokens": 20}})
    events.append({"type": "message_stop"})
    return "".join(f"event: {event['type']}\n{sse(event)}" for event in events)


def gemini(first):
    def chunk(parts, **more):
        return {"candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, **more}]}

    calls = [{"functionCall": {"name": "mean", "args": arguments}} for arguments in ARGUMENTS]
    calls[0]["thoughtSignature"] = SIGNATURE
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
    return sse(
        chunk([{"text": THOUGHT, "thought": True} if first else {"text": ANSWER[:4]}]),
        chunk(calls if first else [{"text": ANSWER[4:]}], finishReason="STOP")
        | {"usageMetadata": usage},
    )


def ollama(first):
    def line(done=False, **message):
        ending = {"done_reason": "stop", "prompt_eval_count": 100, "eval_count": 20} if done else {}
        message = {"role": "assistant", "content": ""} | message
        return json.dumps({"model": "m", "message": message, "done": done, **ending}) + "\n"

    calls = [{"function": {"name": "mean", "arguments": arguments}} for arguments in ARGUMENTS]
    body = line(thinking=THOUGHT) + line(tool_calls=calls) if first else line(content=ANSWER)
    return body + line(done=True)


def responses(first):
    """OpenAI's newer API, to which litellm turns for a model that thinks and has tools."""
    summary = [{"type": "summary_text", "text": THOUGHT}]
    thought = {"type": "reasoning", "id": "rs", "summary": summary, "encrypted_content": SIGNATURE}
    call = {"type": "function_call", "name": "mean", "status": "completed"}
    calls = [
        call | {"id": f"fc_{at}", "call_id": f"call_{at}", "arguments": json.dumps(arguments)}
        for at, arguments in enumerate(ARGUMENTS)
    ]
    content = [{"type": "output_text", "text": ANSWER, "annotations": []}]
    answer = {"type": "message", "id": "m", "role": "assistant", "content": content}
    items = [thought, *calls] if first else [answer]
    about = {"id": "r", "object": "response", "created_at": 0, "model": "m", "output": []}
    events = [{"type": "response.created", "response": about | {"status": "in_progress"}}]
    for index, item in enumerate(items):
        kind, delta = {
            "reasoning": ("reasoning_summary_text", THOUGHT),
            "function_call": ("function_call_arguments", item.get("arguments")),
            "message": ("output_text", ANSWER),
        }[item["type"]]
        empty = {
            key: type(item[key])() for key in item.keys() & {"arguments", "content", "summary"}
        }
        at = {"output_index": index, "item_id": item["id"], "content_index": 0, "summary_index": 0}
        events += [
            {"type": "response.output_item.added", "item": item | empty, **at},
            {"type": f"response.{kind}.delta", "delta": delta, **at},
            {"type": "response.output_item.done", "item": item, **at},
        ]
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    whole = about | {"status": "completed", "output": items, "usage": usage}
    return sse(*events, {"type": "response.completed", "response": whole})


def bedrock(first):
    """The Converse API, in AWS's binary event stream."""

    def event(kind, **payload):
        fields = {":event-type": kind, ":message-type": "event"}
        head = b"".join(
            bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
            for key, value in fields.items()
        )
        body = json.dumps(payload).encode()
        frame = struct.pack(">II", 16 + len(head) + len(body), len(head))
        frame += struct.pack(">I", zlib.crc32(frame)) + head + body
        return frame + struct.pack(">I", zlib.crc32(frame))

    thinking = (
        None,
        *({"reasoningContent": x} for x in ({"text": THOUGHT}, {"signature": SIGNATURE})),
    )
    calls = [
        (
            {"toolUse": {"toolUseId": f"tooluse_{at}", "name": "mean"}},
            {"toolUse": {"input": json.dumps(arguments)}},
        )
        for at, arguments in enumerate(ARGUMENTS)
    ]
    events = [event("messageStart", role="assistant")]
    for at, (start, *deltas) in enumerate(
        [thinking, *calls] if first else [(None, {"text": ANSWER})]
    ):
        events += [event("contentBlockStart", contentBlockIndex=at, start=start)] if start else []
        events += [event("contentBlockDelta", contentBlockIndex=at, delta=each) for each in deltas]
        events.append(event("contentBlockStop", contentBlockIndex=at))
    events.append(event("messageStop", stopReason="tool_use" if first else "end_turn"))
    usage = {"inputTokens": 100, "outputTokens": 20, "totalTokens": 120}
    return b"".join([*events, event("metadata", usage=usage, metrics={"latencyMs": 1})])


@contextmanager
def serving(*bodies, tls=None, capabilities=("vision",)):
    """Answers chat requests with `bodies` in turn. One may be (status, text, headers)."""
    requests, left = [], list(bodies)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = json.dumps({"capabilities": capabilities})
            if not self.path.endswith("/api/show"):
                requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
                reply = left.pop(0)
            status, text, *more = reply if isinstance(reply, tuple) else (200, reply)
            self.send_response(status)
            self.send_header("Content-Type", "text/event-stream")
            for name, value in (more[0] if more else {"Retry-After": "0"}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text if isinstance(text, bytes) else text.encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        if tls:
            http.socket = tls.wrap_socket(http.socket, server_side=True)
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        url = f"{'https' if tls else 'http'}://127.0.0.1:{http.server_port}"
        try:
            yield SimpleNamespace(url=url, requests=requests)
        finally:
            http.shutdown()
