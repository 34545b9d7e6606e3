"""Runs in the test machine: a site at localhost:8000, whose passkeys python-fido2 checks.

On its page the key r registers, and s signs in with any passkey. n names the first that was registered,
and wants no verification, as a second factor does. It prints each outcome.
"""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from fido2 import features
from fido2.server import Fido2Server

PAGE = """<!doctype html><body style="background: #600060"><script>
const post = (path, body) => fetch(path, {method: "POST", body: JSON.stringify(body)}).then(r => r.json());
const ceremonies = {
  r: ["create", "parseCreationOptionsFromJSON"],
  s: ["get", "parseRequestOptionsFromJSON"],
  n: ["get", "parseRequestOptionsFromJSON"],
};
onkeydown = async event => {
  if (!ceremonies[event.key]) return;
  const [method, parse] = ceremonies[event.key];
  try {
    const publicKey = PublicKeyCredential[parse]((await post(`/begin_${method}`, event.key)).publicKey);
    await post(`/end_${method}`, await navigator.credentials[method]({publicKey}));
  } catch (error) {
    await post("/fail", String(error));
  }
};
</script>"""

features.webauthn_json_mapping.enabled = True


class Site:
    def __init__(self):
        self.server = Fido2Server(
            {"id": "localhost", "name": "Test"},
            verify_origin=lambda origin: origin == "http://localhost:8000",
        )
        self.credentials = []

    def begin_create(self, _):
        options, self.state = self.server.register_begin(
            {"id": "YWxpY2U", "name": "alice", "displayName": "Alice"},
            resident_key_requirement="required",
            user_verification="required",
        )
        return dict(options)

    def end_create(self, response):
        self.credentials.append(self.server.register_complete(self.state, response).credential_data)
        print("registered", flush=True)

    def begin_get(self, key):
        allowed, verification = (self.credentials[:1], "discouraged") if key == "n" else (None, "required")
        options, self.state = self.server.authenticate_begin(allowed, verification)
        return dict(options)

    def end_get(self, response):
        self.server.authenticate_complete(self.state, self.credentials, response)
        print("signed in", flush=True)

    def fail(self, error):
        print("failed:", error, flush=True)


class Handler(BaseHTTPRequestHandler):
    site = Site()

    def do_GET(self):
        self.reply("text/html", PAGE)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.reply("application/json", json.dumps(getattr(self.site, self.path[1:])(body)))

    def reply(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())


with ThreadingHTTPServer(("127.0.0.1", 8000), Handler) as server:
    print("listening", flush=True)
    server.serve_forever()
