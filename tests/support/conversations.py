"""Reading what the scripted server was sent, and writing agent files."""

import json


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def system(request):
    return text_of(request["messages"][0])


def last(request):
    return text_of(request["messages"][-1])


def results(request):
    return [text_of(message) for message in request["messages"] if message["role"] == "tool"]


def tools(request):
    return [tool["function"]["name"] for tool in request.get("tools", ())]


def everything(server):
    return json.dumps(server.requests)


def write_agent(project, name, body=None, **fields):
    lines = [
        f"{key}: {json.dumps(value)}" for key, value in {"description": name, **fields}.items()
    ]
    path = project / "agents" / f"{name}.md"
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(["---", *lines, "---", body or f"You are {name}."]))
