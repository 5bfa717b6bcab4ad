"""A plugin straight from the .proto, with no SDK. It does what each document's `do` says.

usage: plain_plugin.py ADDRESS LOG OPTIONS, the last as JSON. Its stubs must be on the path.
"""

import json
import os
import queue
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
from quanta.v1 import transform_pb2 as pb
from quanta.v1 import transform_pb2_grpc as stubs

ADDRESS, LOG, OPTIONS = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
Control = pb.ControlMessage
seen = Counter()
in_flight = []


def log(**entry):
    with open(LOG, "a") as file:
        file.write(json.dumps(entry) + "\n")


def event(value):
    return pb.Event(value=value if isinstance(value, bytes) else json.dumps(value).encode())


def answer(doc):
    do = doc.get("do")
    seen[doc["id"]] += 1
    log(id=doc["id"], at=time.monotonic(), in_flight=len(in_flight))
    if do == "die" and not OPTIONS.get("is_mended"):
        time.sleep(0.2)  # For earlier responses to go out.
        os._exit(1)
    time.sleep({"hang": 3, "slow": random.random() / 20}.get(do, 0))
    if do == "drop":
        return pb.TransformResponse(status=pb.DROP, events=[event(doc)])
    if do == "error" or os.path.exists(LOG + ".sick"):
        return pb.TransformResponse(status=pb.ERROR, error_message="no can do")
    if do == "retry" and seen[doc["id"]] < 3:
        return pb.TransformResponse(status=pb.RETRY, retry_after_ms=60)
    outputs = {
        "split": [doc, {"id": -doc["id"]}],
        "junk": [b"<junk>"],
        "huge": [doc | {"pad": "x" * 20_000}],
        "vast": [doc | {"pad": "x" * (4 << 20) if doc.get("do") == "vast" else ""}],
    }.get(do, [doc | {"luck": random.random()}])
    rejects = [event({"part": doc["id"]})] if do == "reject" else []
    return pb.TransformResponse(events=map(event, outputs), error_events=rejects)


def answer_batch(docs):
    log(batch=len(docs))
    whole = pb.TransformResponse()
    for index, doc in reversed(list(enumerate(docs))):
        one = answer(doc)
        if one.status in (pb.ERROR, pb.RETRY):
            return one
        for each in [*one.events, *one.error_events]:
            each.metadata.attributes["index"] = "999" if doc.get("do") == "twice" else str(index)
        whole.events.extend(one.events if one.status == pb.OK else [])
        whole.error_events.extend(one.error_events)
    return whole


class Stream:
    """Reads on a thread of its own, so that it sees each request as it is sent."""

    def __init__(self, messages):
        self.inbox, self.credits, self.is_paused = queue.Queue(), 0, False
        threading.Thread(target=self.read, args=[messages], daemon=True).start()

    def read(self, messages):
        try:
            for message in messages:
                if message.HasField("request"):
                    self.credits -= 1
                    if self.credits < 0 or self.is_paused:
                        log(fault="a request came with no credit, or during a pause")
                else:
                    log(control=Control.Type.Name(message.control.type))
                self.inbox.put(message)
        except grpc.RpcError:
            pass
        self.inbox.put(None)

    def control(self, kind, credits=0):
        self.credits += credits
        return pb.TransformStreamMessage(control=Control(type=kind, credits=credits))

    def grant(self):
        credits = OPTIONS.get("credits", 3)
        if OPTIONS.get("pauses"):
            self.is_paused = True
            yield from [
                self.control(Control.PAUSE),
                self.control(Control.GRANT, credits),
                self.control(Control.PING),
            ]
            time.sleep(0.05)
            self.is_paused = False
            yield self.control(Control.RESUME)
        elif credits:
            yield self.control(Control.GRANT, credits)

    def run(self):
        owed, answered = [], 0
        for message in iter(self.inbox.get, None):
            kind = message.control.type if message.HasField("control") else None
            if kind is None:
                doc = json.loads(message.request.payload)
                owed += [pb.TransformStreamMessage(response=answer(doc))] * (
                    2 if doc.get("do") == "twice" else 1
                )
                answered += 1
            if kind == Control.FLUSH or not OPTIONS.get("holds"):
                yield from owed
                owed.clear()
            if kind == Control.FLUSH:
                yield self.control(Control.PONG)
            if kind == Control.START or (answered == OPTIONS.get("credits", 3) > 0 and not owed):
                answered = 0
                yield from self.grant()


class Plugin(stubs.TransformServiceServicer):
    def Transform(self, request, context):
        if not request.HasField("metadata"):
            log(fault="a request has no metadata")
        in_flight.append(request)
        response = (answer_batch if request.batch_mode else answer)(json.loads(request.payload))
        in_flight.pop()
        return response

    def TransformStream(self, messages, context):
        if OPTIONS.get("has_no_stream"):
            context.abort(grpc.StatusCode.UNIMPLEMENTED, "")
        return Stream(messages).run()

    def Health(self, request, context):
        return pb.HealthResponse(ok=not os.path.exists(LOG + ".sick"), details="feeling ill")

    def Metadata(self, request, context):
        return pb.MetadataResponse(
            name="plain",
            version="2.0.0",
            protocol_version={"major": OPTIONS.get("protocol", 1)},
            capabilities=dict.fromkeys(OPTIONS.get("can", []), "true"),
        )


server = grpc.server(ThreadPoolExecutor(64))
stubs.add_TransformServiceServicer_to_server(Plugin(), server)
if pem := OPTIONS.get("pem", "").encode():
    port = server.add_secure_port(ADDRESS, grpc.ssl_server_credentials([(pem, pem)], pem, True))
else:
    port = server.add_insecure_port(ADDRESS)
server.start()
print(f"127.0.0.1:{port}", flush=True)
server.wait_for_termination(timeout=300)
