"""A server on loopback that wants a password. It passes for an empty git repository, and for a registry."""

import base64
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def guarded_server(passwords):
    """`passwords` may be changed meanwhile. The server's `admitted` lists the users that it has let in."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            users = [
                user
                for user, password in passwords.items()
                if self.headers["Authorization"]
                in ("Basic " + base64.b64encode(f"{user}:{password}".encode()).decode(), f"Bearer {password}")
            ]
            server.admitted += users
            self.send_response(200 if users else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="test"')
            self.send_header("Docker-Distribution-API-Version", "registry/2.0")
            self.end_headers()

        def handle_one_request(self):
            # docker tries TLS first.
            if self.rfile.peek(1)[:1] == b"\x16":
                self.wfile.write(b"HTTP/1.0 400 Bad Request\r\n\r\n")
            else:
                super().handle_one_request()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.host, server.admitted = f"127.0.0.1:{server.server_port}", []
        server.url = f"http://{server.host}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
