"""Drives a page in Debian's Chromium, and checks that it logs no error and makes no request."""

import json
import os

from shown import consumer


class Browser:
    def __init__(self):
        self.selenium = consumer("selenium.webdriver")
        options = self.selenium.ChromeOptions()
        options.binary_location = "/usr/bin/chromium"
        options.add_argument("--headless")
        options.add_argument("--window-size=1400,1000")
        options.add_argument("--disable-dev-shm-usage")
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")  # Chromium does not start as root otherwise.
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        service = self.selenium.ChromeService("/usr/bin/chromedriver")
        self.driver = self.selenium.Chrome(options=options, service=service)
        self.keys = self.selenium.Keys
        self.opened = set()

    def open(self, path, scheme="light"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.opened.add(path.as_uri())
        self.driver.get(path.as_uri())
        self.settle()

    def settle(self):
        """Charts are drawn in the frames after their boxes get a width."""
        for _ in range(2):
            self.driver.execute_async_script(
                "requestAnimationFrame(() => setTimeout(arguments[0]))"
            )

    def assert_quiet(self):
        assert self.driver.get_log("browser") == []
        events = [json.loads(entry["message"]) for entry in self.driver.get_log("performance")]
        requests = {
            event["message"]["params"]["request"]["url"]
            for event in events
            if event["message"]["method"] == "Network.requestWillBeSent"
        }
        assert {url for url in requests if not url.startswith("data:")} == self.opened
        self.opened = set()

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def each(self, selector, expression="it.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map((it) => {expression})"
        return self.driver.execute_script(script, selector)

    def text(self, selector):
        [text] = self.each(selector)
        return text

    def sizes(self, selector):
        """The exact bytes behind the figures in there."""
        return self.each(f"{selector} data", "Number(it.value)")

    def rows(self, selector):
        """Each cell's bytes if it has any, and else its text."""
        cell = "td.querySelector('data') ? Number(td.querySelector('data').value) : td.textContent"
        return self.each(f"{selector} tbody tr", f"[...it.cells].map((td) => {cell})")

    def push(self, selector, label):
        buttons = self.driver.find_elements("css selector", f"{selector} button")
        self.into_view(next(button for button in buttons if label in button.text)).click()
        self.settle()

    def into_view(self, element):
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def actions(self):
        return self.selenium.ActionChains(self.driver, duration=0)

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()
