"""`hdrjax data` against a local server that answers as Poly Haven's API documents say."""

import hashlib
import json
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

FILES = {name: name.encode() * 500 for name in ("birchwood", "fireplace", "something_new")}


class PolyHaven(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name, status = self.server, self.path.rpartition("/")[2], 200
        assert self.headers["User-Agent"].startswith("hdrjax/")
        if server.busy and self.path.startswith(server.busy_with):
            self.send_response(429)
            self.send_header("Retry-After", server.busy.pop(0))
            return self.end_headers()
        if self.path == "/assets?type=hdris":
            body = json.dumps({name: {"type": 0} for name in [*FILES, "../outside"]}).encode()
        elif self.path.startswith("/files/"):
            md5, size = hashlib.md5(FILES[name]).hexdigest(), len(FILES[name])
            file = {"url": f"{server.url}/get/{name}", "md5": md5, "size": size}
            body = json.dumps({"hdri": {"1k": {"hdr": file}}}).encode()
        else:
            start = int(self.headers["Range"][6:-1]) if server.ranges else 0
            server.starts.append(start)
            status, body = 206 if server.ranges else 200, server.damage(FILES[name])[start:]
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), PolyHaven) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.ranges, server.starts, server.damage = True, [], bytes
        server.busy, server.busy_with = [], "/"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def downloaded(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.hdr")
    }


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_resumes(command, server, tmp_path, ranges):
    server.ranges, server.damage = ranges, lambda content: content[:1000]
    assert command("data", tmp_path, "--api", server.url)[0] == 1
    assert not downloaded(tmp_path)
    server.damage = bytes
    for _ in range(2):
        assert command("data", tmp_path, "--api", server.url)[0] == 0
    assert server.starts == [0, 0, 1000 * ranges, 1000 * ranges]
    expected = {"train/birchwood.hdr": FILES["birchwood"], "val/fireplace.hdr": FILES["fireplace"]}
    assert downloaded(tmp_path) == expected


def test_a_wrong_checksum_is_never_kept(command, server, tmp_path):
    server.damage = bytes.upper
    status, _, errors = command("data", tmp_path, "--api", server.url, "--all")
    assert (status, errors.count("wrong checksum"), downloaded(tmp_path)) == (1, 3, {})
    server.damage = bytes
    assert command("data", tmp_path, "--api", server.url, "--all")[0] == 0
    assert len(downloaded(tmp_path)) == 3


def test_a_users_file_is_not_replaced(command, server, tmp_path):
    (tmp_path / "val").mkdir()
    (tmp_path / "val/fireplace.hdr").write_bytes(b"mine")
    assert command("data", tmp_path, "--api", server.url)[0] == 1
    assert downloaded(tmp_path)["val/fireplace.hdr"] == b"mine"


@pytest.mark.parametrize("part", ["/assets", "/files", "/get"])
def test_a_busy_server_is_given_its_time(command, server, tmp_path, monkeypatch, part):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    server.busy_with, server.busy = part, ["86400", "7"]
    status, _, errors = command("data", tmp_path, "--api", server.url)
    assert (status, "busy; in 86400 s" in errors, server.busy) == (1, True, ["7"])
    server.busy += [formatdate(time.time() + 100, usegmt=True), ""]
    assert command("data", tmp_path, "--api", server.url)[0] == 0
    assert waits == [7, pytest.approx(90, abs=10), 8]
    assert len(downloaded(tmp_path)) == 2
