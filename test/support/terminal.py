"""A command in a terminal of its own, with a person at the keys."""

import os
import pty
import select
import subprocess
import time
from contextlib import contextmanager

from vt_bridge_ros.system import processes


class Terminal:
    def __init__(self, child, keyboard):
        self.child, self._keyboard = child, keyboard
        self.screen, self._read = "", 0
        self.idle = lambda: None

    def expect(self, text, timeout=90):
        deadline = time.monotonic() + timeout
        while text not in self.screen[self._read :]:
            assert time.monotonic() < deadline, f"{text!r} never came: {self.screen[-2000:]}"
            self.idle()
            if select.select([self._keyboard], [], [], 0.02)[0]:
                self.screen += os.read(self._keyboard, 4096).decode(errors="replace")
            else:
                assert self.child.poll() is None, f"it ended before {text!r}: {self.screen[-2000:]}"
        self._read = self.screen.index(text, self._read) + len(text)

    def answer(self, prompt, key):
        self.expect(prompt)
        os.write(self._keyboard, key.encode())


@contextmanager
def terminal(*arguments):
    keyboard, device = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), device)
    with subprocess.Popen(
        processes.vt_bridge_command(*arguments), preexec_fn=processes.end_with_parent, **streams
    ) as child:
        try:
            yield Terminal(child, keyboard)
        finally:
            child.kill()
            os.close(keyboard)
            os.close(device)
