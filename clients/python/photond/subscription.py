"""A view's frames as they come, on a connection of their own."""

from collections.abc import Callable, Generator

from .buffers import buffer_for_each_output
from .errors import DrainingError, Error, NotFoundError
from .frame import Frame
from .values import Json, encode
from .wire import Pool

# One frame travels while the reader works on another, and no older ones queue.
MAX_IN_FLIGHT = 2


def run(
    pool: Pool, params: Json, on_result: Callable[[Json], object]
) -> Generator[Frame, None, None]:
    """Confirms each frame when the next is asked for. Closing the generator unsubscribes."""
    text = encode({"max_in_flight": MAX_IN_FLIGHT, **params})
    connection = pool.take()
    try:
        on_result(connection.ask("frame.subscribe", text)[0])
        while True:
            event, facts, files = connection.receive(buffer_for_each_output)
            if event != "frame":
                continue
            if "error" not in facts:
                yield Frame(facts, files)
                connection.send("frame.ack", encode({k: facts[k] for k in ("view", "sequence")}))
            elif isinstance(
                error := Error.from_json(facts["error"]), NotFoundError | DrainingError
            ):
                raise error
            else:
                yield Frame(facts, error=error)
    finally:
        connection.abort()
