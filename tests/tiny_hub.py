"""A Hugging Face hub on the loopback interface, with an empty cache, that records its requests."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from huggingface_hub import constants


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.commits, self.files, self.requests, self.refused = {}, {}, [], set()

    def publish(self, name, folder, branch="main"):
        files = {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}
        commit = hashlib.sha1(repr(sorted(files.items())).encode()).hexdigest()
        self.commits[name, branch] = self.commits[name, commit] = commit
        self.files[commit] = files
        return commit

    def go_offline(self):
        constants.HF_HUB_OFFLINE = True


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, urlsplit(self.path).path
        hub.requests.append(path)
        pattern = r"(?:/api/models)?/([^/]+/[^/]+)(?:/(\w+)/([^/]+))?/?(.*)"
        name, action, revision, file = re.fullmatch(pattern, path).groups()
        if not (commit := hub.commits.get((name, revision or "main"))):
            code = "RevisionNotFound" if (name, "main") in hub.commits else "RepoNotFound"
            return self.answer(404, b"", {"X-Error-Code": code})
        files, headers = hub.files[commit], {"X-Repo-Commit": commit}
        if action == "resolve":
            if file in hub.refused:
                return self.answer(403, b"", {})
            if file not in files:
                return self.answer(404, b"", headers | {"X-Error-Code": "EntryNotFound"})
            etag = hashlib.sha1(files[file]).hexdigest()
            return self.answer(200, files[file], headers | {"ETag": f'"{etag}"'})
        tree = [
            {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
            for name, data in files.items()
        ]
        info = {"id": name, "sha": commit, "siblings": [{"rfilename": name} for name in files]}
        self.answer(200, json.dumps(tree if action == "tree" else info).encode(), {})

    do_HEAD = do_GET

    def answer(self, status, body, headers):
        self.send_response(status)
        for header in (headers | {"Content-Length": len(body)}).items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(cache, monkeypatch):
    with Hub() as hub:
        address = f"http://127.0.0.1:{hub.server_port}"
        for name, value in {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(cache),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", address)
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
