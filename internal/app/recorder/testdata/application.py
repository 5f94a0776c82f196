"""A small application for the recorder to record: two conversations through one official client, with a tool."""

import sys

client_name, url = sys.argv[1:]

SYSTEM = "You help with a bakery's orders. " + " ".join(
    f"Rule {n}: {good} is baked on {day}, and is sold until it runs out."
    for n, (good, day) in enumerate(
        (good, day) for good in ("bread", "cake", "pie", "a bun") for day in ("Monday", "Tuesday", "Thursday", "Friday", "Sunday")
    )
)
NAME, ABOUT = "stock", "Says how many of a good are left."
SCHEMA = {"type": "object", "properties": {"good": {"type": "string"}}, "required": ["good"]}
RESULT = "There are 12 left, and 30 more come at noon."
MARK = {"cache_control": {"type": "ephemeral"}}


def with_openai(question):
    import openai

    client = openai.OpenAI(base_url=url + "/v1", api_key="sk-not-a-real-key", max_retries=0)
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": question}]
    tools = [{"type": "function", "function": {"name": NAME, "description": ABOUT, "parameters": SCHEMA}}]
    asked = dict(model="smol", messages=messages, tools=tools, max_tokens=16, temperature=0)

    chunks = client.chat.completions.create(**asked, stream=True)  # It asks for no usage.
    answer = "".join(c.choices[0].delta.content or "" for c in chunks)
    messages += [{"role": "assistant", "content": answer}, {"role": "user", "content": "Please look it up."}]
    client.chat.completions.create(**asked)
    call = {"id": "call_1", "type": "function", "function": {"name": NAME, "arguments": '{"good":"pie"}'}}
    messages += [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "call_1", "content": RESULT}]
    list(client.chat.completions.create(**asked, stream=True, stream_options={"include_usage": True}))


def with_anthropic(question):
    import anthropic

    client = anthropic.Anthropic(base_url=url, api_key="sk-not-a-real-key", max_retries=0)
    tools = [{"name": NAME, "description": ABOUT, "input_schema": SCHEMA}]
    asked = dict(model="smol", system=[{"type": "text", "text": SYSTEM, **MARK}], tools=tools, max_tokens=16)
    history = []

    def then(block):
        """The cache mark moves to the newest block."""
        messages = [*history, {"role": "user", "content": [{**block, **MARK}]}]
        history.append({"role": "user", "content": [block]})
        return messages

    events = client.messages.create(**asked, messages=then({"type": "text", "text": question}), stream=True)
    answer = "".join(e.delta.text for e in events if e.type == "content_block_delta" and e.delta.type == "text_delta")
    history.append({"role": "assistant", "content": answer or "Yes."})
    client.messages.create(**asked, messages=then({"type": "text", "text": "Please look it up."}))
    history.append({"role": "assistant", "content": [{"type": "tool_use", "id": "call_1", "name": NAME, "input": {"good": "pie"}}]})
    list(client.messages.create(**asked, messages=then({"type": "tool_result", "tool_use_id": "call_1", "content": RESULT}), stream=True))


for first in ("Tell me all about the pie that you bake.", "When can I buy bread, and why only then?"):
    {"openai": with_openai, "anthropic": with_anthropic}[client_name](first)
