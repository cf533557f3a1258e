"""The status page in headless Chromium. `browser.py small` or `large` goes with the clusters of cluster/status-page."""
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

URL = "http://localhost:8080/"


def open_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    for flag in flags.split() + ["disable-sync", "window-size=1280,900"] + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument("--" + flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def find(selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


def texts(selector):
    return browser.execute_script("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)


def until(what, condition):
    WebDriverWait(browser, 60, 0.1).until(lambda _: condition(), f"never happened: {what}")


def lists(*ids):
    until(f"the jobs are {ids}", lambda: texts("#jobs td:first-child") == [str(each) for each in ids])


def search(text):
    find("#search").send_keys(Keys.CONTROL, "a")
    find("#search").send_keys(text or Keys.BACKSPACE)


def small():
    lists(*range(1, 51))
    until("nodes are drawn by set", lambda: texts(".set h3") == ["fast 5/8", "slow 0/4", "others 0/2"])
    shades = [cell.get_attribute("class") for cell in browser.find_elements(By.CSS_SELECTOR, ".set i")]
    assert shades == ["full", "light", "closed", "idle", "down"], shades
    assert find(".set i.closed").get_attribute("title").endswith("<b>fan</b>")
    assert "user hold" in texts("#jobs tr:nth-child(4) td")[-1]
    assert "no room" in texts("#jobs tr:nth-child(3) td")[-1]
    until("the figures", lambda: "5 of 10 slots in use" in find("#figures").text)
    until("the chart shows use", lambda: browser.execute_script("return document.getElementById('used').getBBox().height") > 40)

    find("#next").click()
    lists(*range(51, 61))
    Select(find("#state")).select_by_visible_text("running")
    lists(1, 2)
    Select(find("#state")).select_by_index(0)
    find(".set i.light").click()
    lists(2)
    search("IMG src")
    lists(2)

    name = "<img src=x onerror=alert(1)>"
    assert texts("#jobs td")[1] == name
    find("#jobs a").click()
    until("the details", lambda: find("#title").text == f"Job 2: {name}")
    assert "runs on n2" in find("#story").text
    assert not texts("img") and "hush" not in browser.page_source

    Path("odd.release").touch()
    until("the page follows the job's end", lambda: "exited with status 0" in find("#story").text)
    find("#close").click()
    search("2")
    until("a finished job is found by its number", lambda: "finished" in texts("#jobs td"))
    fetched = browser.execute_script("return performance.getEntriesByType('resource').map(e => e.name)")
    assert all(each.startswith(URL) for each in fetched), fetched
    assert browser.get_log("browser") == []

    subprocess.run(["qmgr", "-c", "set server query_other_jobs = false"], check=True)
    until("private jobs are hidden", lambda: "only to their owners" in find("#no-jobs").text and not texts("#jobs tr"))
    os.kill(int(Path(os.environ["ONEQ_HOME"], "server.pid").read_text()), signal.SIGKILL)
    until("the page says that it is stale", lambda: "does not answer" in find("#pulse").text)
    subprocess.run(["oneq", "up"], check=True)
    until("it comes back by itself", lambda: find("#pulse").text == "live")


def large():
    until("every node is drawn", lambda: len(texts(".set i")) == 10000)
    assert len(texts(".set")) == 2
    search("n09999")
    until("one node stands out", lambda: len(texts(".set i:not(.unsought)")) == 1)
    search("needle")
    until("the last job is found", lambda: texts("#jobs td:nth-child(2)") == ["needle"])


if __name__ == "__main__":
    with open_browser() as browser:
        browser.get(URL)
        {"small": small, "large": large}[sys.argv[1]]()
