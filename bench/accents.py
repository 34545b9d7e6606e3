"""What a long run of accents costs the server, beside plain text of the same size in the same place."""

import http.client
import json
from urllib.parse import quote, urlencode

from support.server import EMAIL, NAME, PASSWORD, Server
from timing import heading, medians, report, timed

FORM_TOKEN = "x" * 43
BODIES = {
    "POST /v1/accounts": {"email": EMAIL, "name": NAME, "password": "weak", "confirmation": "weak"},
    "POST /v1/sign-in/password": {"email": EMAIL, "password": "wrong"},
    "POST /v1/links": {"email": EMAIL, "purpose": "verify"},
    "POST /v1/sign-in/link": {"token": ""},
    "POST /v1/sign-in/device": {"device": "", "statement": ""},
    "POST /v1/provider-visits": {"provider": "", "redirect": "http://127.0.0.1/", "challenge": FORM_TOKEN},
    "POST /v1/session/refresh": {"refreshToken": ""},
    "POST /v1/devices": {"name": NAME, "method": "finger", "jwk": {}},
    "PUT /v1/account/name": {"name": NAME},
    "PUT /v1/account/password": {"current": "", "password": "weak", "keepDevice": ""},
    "POST /sign-up": {"csrf": FORM_TOKEN, "email": EMAIL, "name": NAME, "password": "", "confirmation": ""},
    "POST /sign-in": {"csrf": "", "email": EMAIL, "next": "", "notice": ""},
}
HEADERS = "Accept", "Authorization", "Content-Type", "Cookie", "Sec-Fetch-Site", "X-Forwarded-For"


def requests(text):
    """With the text in each place in turn: a name for the place, the request line, the body and headers."""
    for line, fields in BODIES.items():
        bodies = {name: fields | {name: text} for name in fields} | {"a name": fields | {text: ""}}
        if len(text) < 64:
            bodies["many names"] = fields | {f"{number}{text}": "" for number in range(70)}
        for place, body in bodies.items():
            encoded = json.dumps(body, ensure_ascii=False) if "/v1/" in line else urlencode(body)
            yield f"{line}, {place}", line, encoded, {}
    for start in "/", "/assets/", "/sign-in?next=", "/sign-in?notice=", "/sign-in?email=", "/link?token=":
        yield start, f"GET {start}{quote(text)}", None, {}
    for header in HEADERS:
        for line in "POST /sign-in", "POST /v1/devices":
            yield f"{line}, {header}", line, "", {header: text.encode()}


def time_accents(folder, options):
    server = Server(folder / "accents").configure("trusted-proxies = 127.0.0.1\naddress-limit = 1000000")
    try:
        usual = {
            "Authorization": "Bearer " + server.start().register(password=PASSWORD)["accessToken"],
            "Content-Type": "application/json",
            "Cookie": f"biod-form={FORM_TOKEN}",
        }
        connection = http.client.HTTPConnection("127.0.0.1", server.port)

        def timer(_, line, body, headers):
            def ask():
                connection.request(*line.split(" "), body and body.encode(), usual | headers)
                connection.getresponse().read()

            return lambda: timed(ask)

        rows = []
        for pairs in 14, 63, 255, 767, 1200, 3900:
            accents = requests("a" + "\u0301\u0316" * pairs)
            plain = {request[0]: request for request in requests("a" + "abcd" * pairs)}
            for request in accents:
                if request[0] in plain and (pairs < 1300 or "/v1/" in request[1] or request[3]):
                    slow, quick = medians(options.rounds * 2 + 1, timer(*request), timer(*plain[request[0]]))
                    rows.append((slow / quick, slow, quick, f"{request[0]}, {pairs * 4} bytes"))
        heading("accents", "plain")
        ratio, slow, quick, place = max(rows)
        report(f"Worst of {len(rows)}: {place}", slow, quick, "ms", "within 10x", ratio <= 10)
    finally:
        server.stop()
