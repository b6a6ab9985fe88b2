"""Headless Chromium, from the system, so that nothing is downloaded."""

import os
import shutil

from selenium import webdriver

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--window-size=1360,900",
]

# Typing into date and time fields differs with the browser's language.
SET_FIELDS = """
for (const [name, value] of Object.entries(arguments[0])) {
  const field = document.getElementsByName(name.replace("_", "-"))[0];
  field.value = value;
  field.dispatchEvent(new Event("input"));
}"""


def start():
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in FLAGS + ["--no-sandbox"] * is_root:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(DRIVER))
