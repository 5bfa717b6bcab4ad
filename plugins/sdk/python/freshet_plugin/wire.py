"""The messages of quanta/v1/transform.proto, as far as a server uses them.

They are built here, since generated code works only with the protobuf release that made it.
"""

from enum import IntEnum
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

SERVICE = "quanta.v1.TransformService"
Status = IntEnum("Status", "OK DROP RETRY ERROR", start=0)
Control = IntEnum("Control", "START STOP PING PONG FLUSH GRANT PAUSE RESUME", start=0)

# By number: the type and the name. On the wire an enum is an int32, and a map a list of pairs.
_FIELDS = {
    "Request": {3: "bytes payload"},
    "Event": {2: "bytes value"},
    "Response": {
        1: "Event[] events",
        2: "int32 status",
        3: "string error_message",
        4: "int32 retry_after_ms",
    },
    "Health": {1: "bool ok"},
    "Version": {1: "int32 major"},
    "Pair": {1: "string key", 2: "string value"},
    "Metadata": {
        1: "string name",
        2: "string version",
        3: "Version protocol_version",
        4: "Pair[] capabilities",
    },
    "Command": {1: "int32 type", 2: "int32 credits"},
    "Streamed": {1: "Request request", 2: "Response response", 3: "Command control"},
}


def _classes() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="wire.proto", syntax="proto3")
    for name, fields in _FIELDS.items():
        message = file.message_type.add(name=name)
        for number, declared in fields.items():
            kind, field_name = declared.split()
            field = message.field.add(name=field_name, number=number)
            field.label = field.LABEL_REPEATED if kind.endswith("[]") else field.LABEL_OPTIONAL
            if kind.islower():
                field.type = getattr(field, f"TYPE_{kind.upper()}")
            else:
                field.type, field.type_name = field.TYPE_MESSAGE, kind.removesuffix("[]")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    # The first came with protobuf 4.22, and the second went with 6.
    make = (
        getattr(message_factory, "GetMessageClass", None)
        or message_factory.MessageFactory(pool).GetPrototype
    )
    return {name: make(pool.FindMessageTypeByName(name)) for name in _FIELDS}


_CLASSES = _classes()
Request = _CLASSES["Request"]
Response = _CLASSES["Response"]
Health = _CLASSES["Health"]
Metadata = _CLASSES["Metadata"]
Streamed = _CLASSES["Streamed"]
