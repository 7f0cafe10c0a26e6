"""One worker process, and the messages that go to and from it. internal/front/worker has the other end."""

import json
import struct
import subprocess
from dataclasses import dataclass, field
from io import FileIO
from typing import Any, cast

from ._program import PROGRAM, environment

LENGTH = struct.Struct("<I")


@dataclass
class Message:
    body: dict[str, Any] = field(default_factory=dict)
    blobs: list[tuple[str, bytes | bytearray]] = field(default_factory=list)

    def __or__(self, other: "Message") -> "Message":
        return Message(self.body | other.body, self.blobs + other.blobs)

    def blob(self, name: str) -> bytes | bytearray:
        return dict(self.blobs)[name]


class Worker:
    """Ends when its input does, so it cannot outlive the interpreter, however that ends."""

    def __init__(self) -> None:
        # A session of its own keeps Ctrl-C from reaching an idle worker. A buffer would have a lock, which a fork may find held.
        self._process = subprocess.Popen(
            [PROGRAM, "worker"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, env=environment(), start_new_session=True
        )
        self._requests, self._replies = cast(FileIO, self._process.stdin), cast(FileIO, self._process.stdout)

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def send(self, message: Message) -> None:
        names, sizes = [name for name, _ in message.blobs], [len(data) for _, data in message.blobs]
        envelope = json.dumps({"body": message.body, "names": names, "sizes": sizes}).encode()
        try:
            self._write(LENGTH.pack(len(envelope)) + envelope)
            for _, data in message.blobs:
                self._write(data)
        except BrokenPipeError:
            raise self._death() from None

    def receive(self) -> Message:
        (length,) = LENGTH.unpack(self._read(LENGTH.size))
        envelope = json.loads(self._read(length))
        blobs = zip(envelope["names"], envelope["sizes"], strict=True)
        return Message(envelope["body"], [(name, self._read(size)) for name, size in blobs])

    def _write(self, data: bytes | bytearray) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self._requests.write(rest) :]

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            count = self._replies.readinto(rest)
            if not count:
                raise self._death()
            rest = rest[count:]
        return data

    def _death(self) -> RuntimeError:
        status = self._process.wait()
        return RuntimeError(f"spdrmlr's worker ended with status {status}. If memory ran out, lower max_memory or n_jobs")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self.let_go()

    def let_go(self) -> None:
        """Closes this process's ends of the pipes. After a fork, that leaves the worker to the parent."""
        self._requests.close()
        self._replies.close()
        self._process.poll()  # which tells Popen that a parent's worker is no child of ours
