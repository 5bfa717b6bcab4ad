"""A gRPC server around a transformer, with unary calls and the stream."""

import json
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc

from . import wire
from .wire import Control, Status

Document = Any  # What json.loads gives.
Transformer = Callable[[Document], Document | Iterable[Document] | None]

_CREDITS = 256


class Retry(Exception):
    """A failure that another attempt may not meet."""

    def __init__(self, message: str, after_ms: int = 0) -> None:
        super().__init__(message)
        self.after_ms = after_ms


class _Service:
    def __init__(self, transformer: Transformer, raw: bool) -> None:
        self.transformer, self.raw = transformer, raw

    def outputs_of(self, payload: bytes) -> list[bytes]:
        result = self.transformer(payload if self.raw else json.loads(payload))
        if result is None:
            return []
        outputs = result if isinstance(result, list | tuple | Iterator) else [result]
        return [
            each if isinstance(each, bytes) else json.dumps(each, allow_nan=False).encode()
            for each in outputs
        ]

    def transform(self, request: Any, _context: object = None) -> Any:
        try:
            events = [{"value": output} for output in self.outputs_of(request.payload)]
        except Retry as retry:
            return wire.Response(
                status=Status.RETRY, error_message=str(retry), retry_after_ms=retry.after_ms
            )
        except Exception as error:
            return wire.Response(
                status=Status.ERROR, error_message=f"{type(error).__name__}: {error}"
            )
        return wire.Response(status=Status.OK if events else Status.DROP, events=events)

    def stream(self, messages: Iterator[Any], _context: object) -> Iterator[Any]:
        answered = 0
        for message in messages:
            if message.HasField("request"):
                yield wire.Streamed(response=self.transform(message.request))
                answered += 1
                if answered % (_CREDITS // 2) == 0:
                    yield wire.Streamed(control={"type": Control.GRANT, "credits": _CREDITS // 2})
            elif message.control.type == Control.START:
                yield wire.Streamed(control={"type": Control.GRANT, "credits": _CREDITS})
            elif message.control.type in (Control.PING, Control.FLUSH):
                yield wire.Streamed(control={"type": Control.PONG})
            elif message.control.type == Control.STOP:
                return


def serve(
    transformer: Transformer,
    address: str = "127.0.0.1:50052",
    *,
    name: str | None = None,
    version: str = "1.0.0",
    streaming: bool = True,
    raw: bool = False,
    threads: int = 16,
) -> None:
    """Prints the address, and serves until SIGINT or SIGTERM. With port 0, it takes a free one.

    The transformer gets a document, or if `raw` its bytes. It returns one output, or None to drop
    the document; or it returns a list of outputs, or yields them. It raises to fail.

    The stream calls it for one document at a time. Without `streaming`, up to `threads` calls run
    at once, which suits one that mostly waits.
    """
    service = _Service(transformer, raw)
    metadata = wire.Metadata(
        name=name or getattr(transformer, "__name__", ""),
        version=version,
        protocol_version={"major": 1},
        capabilities=[{"key": "streaming", "value": "true"}] if streaming else [],
    )

    def write(message: Any) -> Any:
        return message.SerializeToString()

    unary = grpc.unary_unary_rpc_method_handler
    methods = {
        "Transform": unary(service.transform, wire.Request.FromString, write),
        "TransformStream": grpc.stream_stream_rpc_method_handler(
            service.stream, wire.Streamed.FromString, write
        ),
        "Health": unary(lambda *_: wire.Health(ok=True), None, write),
        "Metadata": unary(lambda *_: metadata, None, write),
    }
    server = grpc.server(
        ThreadPoolExecutor(threads),
        [grpc.method_handlers_generic_handler(wire.SERVICE, methods)],
        options=[("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", -1)],
    )
    port = server.add_insecure_port(address)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: server.stop(grace=1))
    server.start()
    print(f"{address.rpartition(':')[0]}:{port}", flush=True)
    server.wait_for_termination()
