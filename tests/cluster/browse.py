"""Headless Chromium for a test's script, which runs inside the lab."""
import sys

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from lab import until


class Browser(webdriver.Chrome):
    def __init__(self, width=1280, height=900):
        options = webdriver.ChromeOptions()
        for option in ("headless=new", "no-sandbox", "disable-gpu", "disable-dev-shm-usage",
                       "no-proxy-server", "disable-background-networking", "lang=en-GB",
                       "disable-component-update", "hide-scrollbars",
                       "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
            options.add_argument("--" + option)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        super().__init__(service=Service("/usr/bin/chromedriver"), options=options)
        self.url = sys.argv[1]
        self.resize(width, height)

    def resize(self, width, height):
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def js(self, expression):
        return self.execute_script(f"return {expression}")

    def text(self):
        return self.js("document.body.innerText")

    def await_text(self, text):
        try:
            until(lambda: text in self.text())
        finally:
            assert text in self.text(), self.text()

    def open(self, query, text):
        self.get(f"{self.url}/{query}")
        self.await_text(text)

    def follow(self, link):
        self.get(self.js(f"[...document.links].find((a) => a.innerText == '{link}').href"))

    def press(self, key):
        webdriver.ActionChains(self).send_keys(key).perform()

    def click(self, selector):
        self.find_element(By.CSS_SELECTOR, selector).click()
