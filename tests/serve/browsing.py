"""Uses the page as a person does, with real key, mouse and drag events."""

import json
import time

NAMED_KEYS = {"Enter": (13, "\r"), "Escape": (27, ""), "ArrowDown": (40, ""), "ArrowUp": (38, "")}
PATIENCE_SECONDS = 20


class Reviewer:
    def __init__(self, page, address):
        self.page, self.address = page, address
        page.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(1400, 860)
        page.open(address)
        self.until("!start.hidden")

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.page.call("Emulation.setDeviceMetricsOverride", **size)

    def until(self, expression):
        self._wait(lambda: self.page.run(f"Boolean({expression})"), lambda: expression)

    def until_texts(self, selector, texts):
        self._wait(lambda: self.page.texts(selector) == texts, lambda: self.page.texts(selector))

    def until_saved(self):
        self.until_texts("#saving", ["Saved"])

    def rows(self):
        return self.page.run("[...document.querySelectorAll('[role=row]')].map(e => e.ariaLabel)")

    def press(self, *keys):
        """Anything but a key's name is typed, a character at a time."""
        for key in (each for word in keys for each in ([word] if word in NAMED_KEYS else word)):
            code, text = NAMED_KEYS.get(key, (0, key))
            event = {"key": key, "windowsVirtualKeyCode": code}
            self.page.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.page.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def click(self, selector):
        target = f"document.querySelector({json.dumps(selector)})"
        self.page.run(f"{target}.scrollIntoView({{block: 'nearest'}})")
        box = self.page.run(f"{target}.getBoundingClientRect().toJSON()")
        at = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.page.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **at)

    def drop(self, file):
        data = {"items": [], "files": [str(file)], "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            self.page.call("Input.dispatchDragEvent", type=kind, x=100, y=200, data=data)

    def paste(self, text):
        self.click("#pasted")
        self.page.call("Input.insertText", text=text)
        self.click("#paste button")
        self.give_name()

    def give_name(self, name="Ann"):
        self.until("naming.open")
        self.press(name, "Enter")
        self.until("!naming.open")

    def go_to(self, heading):
        names = self.page.texts("#entries .name")
        (current,) = self.page.texts("[aria-selected=true] .name")
        steps = names.index(heading) - names.index(current)
        self.press(*["ArrowDown" if steps > 0 else "ArrowUp"] * abs(steps))

    def pick(self, key, *keys):
        self.press(key)
        self.until("picker.open && choices.children.length" if key != "/" else "picker.open")
        self.press(*keys)
        self.until("!picker.open")

    def reload(self):
        address = self.page.run("location.href")
        self.page.call("Page.navigate", url="about:blank")
        self.until("location.href === 'about:blank'")
        self.page.call("Page.navigate", url=address)
        self.until("document.querySelector('[role=row]')")

    def download(self, format, folder):
        self.page.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
        self.page.run(f"format.value = '{format}'")
        self.click("#download button")
        self._wait(lambda: list(folder.glob(f"*.{format}")), lambda: "no download")
        return next(folder.glob(f"*.{format}"))

    def _wait(self, is_so, state):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not is_so():
            assert time.monotonic() < deadline, (state(), self.page.texts("#alerts"))
            time.sleep(0.03)
