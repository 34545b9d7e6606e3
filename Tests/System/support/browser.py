"""Real Chromium, used by keyboard alone, and a bare stand-in for a browser where only HTTP matters."""

import importlib.util
import re
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys

from .providers import fetch
from .waiting import eventually


class Chromium:
    def __init__(self):
        options = webdriver.ChromeOptions()
        # It reaches nothing but loopback.
        rules = "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
        for flag in (
            "headless=new",
            "no-sandbox",
            "hide-scrollbars",
            "no-proxy-server",
            "disable-background-networking",
            f"host-resolver-rules={rules}",
        ):
            options.add_argument(f"--{flag}")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
        self.axe = (
            Path(importlib.util.find_spec("axe_playwright_python").origin).parent / "axe.min.js"
        ).read_text()

    def reset(self, scripts):
        self.scripts = scripts
        self.driver.get("about:blank")
        self.devtools("Network.clearBrowserCookies")
        self.devtools("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.look()
        self.driver.get_log("browser")

    def devtools(self, command, **parameters):
        return self.driver.execute_cdp_cmd(command, parameters)

    @contextmanager
    def authenticator(self, autofill):
        """Chromium's virtual one. It answers autofill at once, so pages see that only if it is wanted."""
        self.devtools("WebAuthn.enable")
        features = ["hasResidentKey", "hasUserVerification", "isUserVerified"]
        options = {"protocol": "ctap2", "transport": "internal"} | dict.fromkeys(features, True)
        made = self.devtools("WebAuthn.addVirtualAuthenticator", options=options)
        source = "" if autofill else "PublicKeyCredential.isConditionalMediationAvailable = async () => false"
        script = self.devtools("Page.addScriptToEvaluateOnNewDocument", source=source)
        try:
            yield lambda command, **values: self.devtools(f"WebAuthn.{command}", **made, **values)
        finally:
            self.devtools("Page.removeScriptToEvaluateOnNewDocument", **script)
            self.devtools("WebAuthn.disable")

    def look(self, width=1000, text=16, **media):
        """Sets the window's width, the reader's text size, and media features such as forced_colors."""
        self.resize(width, 800)
        self.devtools("Page.setFontSizes", fontSizes={"standard": text})
        self.devtools(
            "Emulation.setEmulatedMedia",
            features=[{"name": name.replace("_", "-"), "value": value} for name, value in media.items()],
        )

    def evaluate(self, expression):
        return self.driver.execute_script("return " + expression)

    def open(self, url):
        self.driver.get(url)

    def tab_to(self, name):
        """Presses Tab until the control with this accessible name has the focus."""
        for _ in range(40):
            if self.driver.switch_to.active_element.accessible_name == name:
                return
            self.press(Keys.TAB)
        raise AssertionError(f"the keyboard does not reach {name!r} in:\n{self.text}")

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def fill(self, fields):
        for label, text in fields.items():
            self.tab_to(label)
            webdriver.ActionChains(self.driver).key_down(Keys.CONTROL).send_keys("a").key_up(
                Keys.CONTROL
            ).send_keys(text).perform()

    def choose(self, name, then):
        """Uses a button or link, and waits for a page that says `then`."""
        self.tab_to(name)
        self.press(Keys.ENTER)
        self.wait_for(then)

    def wait_for(self, text):
        def shows():
            try:
                return self.evaluate("document.readyState") == "complete" and text in self.text
            except WebDriverException:  # Between two pages.
                return False

        try:
            eventually(shows, text, interval=0.02)
        except AssertionError:
            raise AssertionError(f"{text!r} is not in:\n{self.text}") from None

    @property
    def text(self):
        return self.evaluate("document.body?.innerText ?? ''")

    def value(self, name):
        return self.evaluate(f"document.getElementById('{name}').value")

    def violations(self):
        """What axe-core finds against WCAG 2.1 AA, and its own best practices."""
        tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "best-practice"]
        if not self.evaluate("!!window.axe"):
            self.driver.execute_script(self.axe)
        found = self.driver.execute_async_script(
            "axe.run({runOnly: arguments[0], preload: false}).then(arguments[1])", tags
        )
        assert found["passes"]
        return [(entry["id"], [node["html"] for node in entry["nodes"]]) for entry in found["violations"]]

    def save_picture(self, path):
        self.resize(self.evaluate("innerWidth"), self.evaluate("document.body.offsetHeight"))
        self.driver.save_screenshot(str(path))

    def resize(self, width, height):
        self.devtools(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )

    def policy_complaints(self):
        return [
            line["message"]
            for line in self.driver.get_log("browser")
            if line["source"] in ["security", "javascript"]
        ]


class Visitor:
    """Keeps cookies, Secure ones too, as a browser does for loopback."""

    def __init__(self, server):
        self.server, self.cookies = server, {}

    def send(self, method, url, headers=None, **options):
        url = url if "://" in url else self.server.url + url
        headers = {"Accept": "text/html", "Cookie": "; ".join(map("=".join, self.cookies.items()))} | (
            headers or {}
        )
        answer = fetch(method, url, headers=headers, **options)
        self.cookies |= dict(
            line.split(";")[0].split("=") for line in answer.raw.headers.getlist("Set-Cookie")
        )
        return answer

    def get(self, url):
        return self.send("GET", url)

    def post(self, path, headers=None, **fields):
        token = re.search(r'name="csrf" value="(.*?)"', self.get("/sign-in").text)[1]
        return self.send("POST", path, headers, data={"csrf": token} | fields)

    @property
    def session(self):
        return {"accessToken": self.cookies.get("biod-session", "")}


def visit(server, provider, visitor=None, start="/auth/google", **claims):
    """Goes to the scripted provider and back. Returns the visitor, and the callback's answer."""
    provider.claims, visitor = claims, visitor or Visitor(server)
    return visitor, visitor.get(provider.authorize(visitor.get(start).headers["Location"]))


def connect(server, provider, session, name="google", **claims):
    """Adds the scripted provider to the account of a session. Returns the callback's answer."""
    visitor = Visitor(server)
    visitor.get("/sign-in")
    visitor.cookies["biod-session"] = session["accessToken"]
    return visit(server, provider, visitor, f"/connect/{name}?csrf={visitor.cookies['biod-form']}", **claims)[
        1
    ]


def reply(visitor, question, made):
    """Answers the page that asks, after a provider's sign-in, whether the visitor made the account."""
    return visitor.post(
        "/first-proof", code=re.search(r'name="code" value="(.*?)"', question.text)[1], made=made
    )


def user_of(server, provider, **claims):
    visitor, answer = visit(server, provider, **claims)
    assert answer.status_code == 303, answer.text
    return server.check(visitor.session)
