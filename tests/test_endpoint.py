"""`lm` against a local mock of an OpenAI-compatible API."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import l2a
from l2a import L2AError
from l2a.testing import check_generator

KEY = "sk-test-4f9a1c"
ROWS = [{"text": "my parcel is late", "label": "delivery"}]


class Handler(BaseHTTPRequestHandler):
    """Gives the scripted replies in turn, each a status or a text, and then lists of its own."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append(asked | {"key": self.headers["Authorization"]})
        own = "\n".join(f"- parcel {asked['seed']} {n}" for n in range(8))
        reply = self.server.script.pop(0) if self.server.script else own
        status, body = 200, {"choices": [{"message": {"content": reply}, "finish_reason": "stop"}]}
        if isinstance(reply, int):
            status, body = reply, {"error": {"message": f"refused {self.headers['Authorization']}"}}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.asked, mock.script = [], []
        mock.settings = {
            "lm": {"endpoint": f"http://127.0.0.1:{mock.server_port}/v1", "model": "m"}
        }
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


def written(server, *script):
    server.script += script
    return [new["text"] for new in l2a.augment(ROWS, generator="lm", settings=server.settings)]


def test_rate_limits_and_empty_replies_are_tried_again(server):
    reply = 'Sure, here you go:\n\n1. "Where is my box?"\n2) It never came\nHope that helps!'
    assert written(server, 429, 429, "", 500, None, reply) == ["Where is my box?", "It never came"]
    last = server.asked[-1]
    assert (len(server.asked), last["key"], last["model"]) == (6, f"Bearer {KEY}", "m")
    assert '"delivery"' in last["messages"][0]["content"]
    assert written(server, "<think>hm</think>Texts:\none\ntwo") == ["one", "two"]
    chatty = "Sure! Here are some.\none\nLet me know if you need more!"
    assert written(server, "I'm sorry, but I can't help with that.", chatty) == ["one"]


@pytest.mark.parametrize(
    ("script", "message"),
    [([429] * 7, "Lower lm.requests"), ([401], "valid key in OPENAI_API_KEY"), ([""] * 3, "empty")],
)
def test_a_lasting_failure_is_explained_without_the_key(server, script, message):
    with pytest.raises(L2AError, match=message) as raised:
        written(server, *script)
    assert KEY not in str(raised.value)


def test_a_run_holds_no_key(server, rows, tiny, tmp_path):
    l2a.distill(rows, generator="lm", out=tmp_path, settings=tiny | server.settings)
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert server.asked and files and not any(KEY.encode() in file.read_bytes() for file in files)
    with pytest.raises(L2AError, match="no password") as raised:
        l2a.augment(ROWS, generator="lm", settings={"lm.endpoint": f"http://me:{KEY}@127.0.0.1:9"})
    assert KEY not in str(raised.value)


def test_it_keeps_the_contract(server):
    check_generator("lm", server.settings)
