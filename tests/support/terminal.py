"""Runs the program on a pseudo-terminal, as a person at a keyboard would."""

import fcntl
import os
import select
import struct
import termios

from support.program import HANG_SECONDS, Weir


class Terminal:
    def __init__(self, weir: Weir, *args: object, columns: int = 80) -> None:
        self.weir = weir
        self.keyboard, line = os.openpty()
        fcntl.ioctl(line, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
        settings = termios.tcgetattr(line)
        settings[3] &= ~termios.ECHO
        termios.tcsetattr(line, termios.TCSANOW, settings)
        self.process = weir.start(
            *args,
            env={"TERM": "xterm"},
            stdin=line,
            stdout=line,
            stderr=line,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(line)

    def type(self, keys: str) -> None:
        os.write(self.keyboard, keys.encode())

    def read_until(self, ending: str | None) -> str:
        """What is shown next, up to `ending`; with None, until the program has gone."""
        shown = b""
        while ending is None or not shown.endswith(ending.encode()):
            assert select.select([self.keyboard], [], [], HANG_SECONDS)[0], shown
            try:
                shown += os.read(self.keyboard, 1)
            except OSError:
                assert ending is None, shown
                break
        return shown.decode().replace("\r\n", "\n")

    def finish(self, status: int = 0) -> str:
        shown = self.read_until(None)
        os.close(self.keyboard)
        assert self.weir.finish(self.process, status=None).status == status, shown
        return shown
