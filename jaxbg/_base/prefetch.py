"""Running an iterator in a thread of its own, a few items ahead of its reader."""

import queue
import threading
from collections.abc import Generator


def prefetch[Item](items: Generator[Item], depth: int) -> Generator[Item]:
    """The same items and the same error. Closing this closes `items` and ends the thread."""
    ready: queue.SimpleQueue[tuple[Item] | BaseException | None] = queue.SimpleQueue()
    room = threading.Semaphore(depth)
    abandoned = threading.Event()

    def produce() -> None:
        try:
            for item in items:
                ready.put((item,))
                room.acquire()
                if abandoned.is_set():
                    items.close()
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    producer = threading.Thread(target=produce, daemon=True)
    producer.start()
    try:
        while (message := ready.get()) is not None:
            if isinstance(message, BaseException):
                raise message
            room.release()
            yield message[0]
    finally:
        abandoned.set()
        room.release()
        producer.join()
