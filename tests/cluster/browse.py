"""Headless Chromium, which reaches only the loopback."""
from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from lab import until


class Browser(webdriver.Chrome):
    def __init__(self, url, width=1280, height=900, preferences=None):
        options = webdriver.ChromeOptions()
        for option in ("headless=new", "no-sandbox", "disable-gpu", "disable-dev-shm-usage",
                       "no-proxy-server", "disable-background-networking", "lang=en-GB",
                       "disable-component-update", "hide-scrollbars",
                       "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*"):
            options.add_argument("--" + option)
        options.add_experimental_option("prefs", preferences or {})
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        super().__init__(service=Service("/usr/bin/chromedriver"), options=options)
        self.url = url
        self.resize(width, height)

    def resize(self, width, height):
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def js(self, expression):
        return self.execute_script(f"return {expression}")

    def text(self, selector="body"):
        return (self.js(f"document.querySelector({selector!r})?.innerText") or "").replace(
            "\xa0", " ")

    def await_text(self, text):
        try:
            until(lambda: text in self.text())
        finally:
            assert text in self.text(), self.text()

    def open(self, query, text):
        self.get(f"{self.url}/{query}")
        self.await_text(text)
        until(lambda: "Loading…" not in self.text())

    def find(self, selector):
        return until(lambda: self.find_elements(By.CSS_SELECTOR, selector), selector)[0]

    def click(self, label, within=""):
        """The first link or button with this text that can be clicked."""
        def has_clicked():
            for element in self.find_elements(
                    By.XPATH, f"{within}//*[self::a or self::button][normalize-space()='{label}']"):
                try:
                    element.click()
                    return True
                except WebDriverException:
                    continue
        until(has_clicked, f"'{label}' to click on")

    def press(self, *keys):
        webdriver.ActionChains(self).send_keys(*keys).perform()

    def await_refresh(self):
        """Until the page has twice asked stewardd for news."""
        def count():
            return self.js("performance.getEntriesByType('resource')"
                           ".filter(({name}) => name.endsWith('/session')).length")
        self.js("performance.clearResourceTimings()")
        until(lambda: count() >= 2)
