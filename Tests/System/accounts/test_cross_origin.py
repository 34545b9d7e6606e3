"""Which other sites' scripts may call the API."""

import pytest
from support.browser import Chromium

APP = "https://app.example.org"


def permissions(server, method, path, origin=APP):
    headers = {"Origin": origin} | ({"Access-Control-Request-Method": "POST"} if method == "OPTIONS" else {})
    answer = server.request(method, path, headers=headers)
    prefix = "Access-Control-"
    return {name.removeprefix(prefix): value for name, value in answer.headers.items() if prefix in name}


def test_only_listed_origins_are_let_in_and_only_to_the_api(plain):
    assert not permissions(plain, "OPTIONS", "/v1/tokens") and not permissions(plain, "GET", "/v1/server")
    plain.configure("cors-origins = HTTPS://App.example.org:443/, http://localhost:3000").reload()
    assert permissions(plain, "OPTIONS", "/v1/session") == {
        "Allow-Origin": APP,
        "Allow-Methods": "GET, DELETE",
        "Allow-Headers": "Authorization, Content-Type",
        "Expose-Headers": "Retry-After",
        "Max-Age": "600",
    }
    for path in "/v1/server", "/v1/session", "/v1/none", "/.well-known/jwks.json", "/openapi.json":
        for origin in APP, "http://localhost:3000":
            assert permissions(plain, "GET", path, origin)["Allow-Origin"] == origin
        assert plain.request("GET", path).headers["Vary"] == "Origin"
    for method in "OPTIONS", "GET":
        for origin in "null", "http://app.example.org", APP + ":8443", APP + ".example.net":
            assert not permissions(plain, method, "/v1/session", origin)
        for path in "/sign-in", "/account", "/metrics":
            assert not permissions(plain, method, path)


def test_in_a_browser_a_listed_origin_gets_a_jwt_and_can_read_a_refusal(plain):
    session, app, browser = plain.stranger(), f"http://localhost:{plain.port}", Chromium()

    def ask(audience):
        script = """
            const [url, token, audience] = arguments;
            const headers = {"Authorization": "Bearer " + token, "Content-Type": "application/json"};
            return fetch(url, {method: "POST", headers, body: JSON.stringify({audience})})
              .then(answer => answer.json(), () => "blocked");
            """
        return browser.driver.execute_script(
            script, plain.url + "/v1/tokens", session["accessToken"], audience
        )

    try:
        browser.open(app + "/healthz")
        assert ask(APP) == "blocked"
        plain.configure(f"cors-origins = {app}").reload()
        assert ask(APP)["expiresIn"] == 300 and ask("")["errors"][0]["field"] == "audience"
    finally:
        browser.driver.quit()


@pytest.mark.parametrize("text", ["*", "https://*.example.org", APP + "/path", "http://app.example.org"])
def test_what_is_no_origin_stops_the_start(make_server, text):
    server = make_server().configure(f"cors-origins = {APP}, {text}")
    assert "cors-origins takes origins" in server.operate("--listen", "127.0.0.1:0", expect=2).stderr
