"""An MCAP file from front to back, with no need of its index.

The `mcap` package's reader gives up at the first damage, loses all of a chunk that is cut short, and takes several
times as long for each message. A test holds the two equal on whole files.
"""

import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import BinaryIO

import lz4.frame
import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode

from vt_bridge_ros.data.bags.contents import Channel, Contents, DamageError, Message

MAGIC = b"\x89MCAP0\r\n"
LARGEST_RECORD = 2**30
_RECORD = struct.Struct("<BQ")
# A record's head, and a message's channel, sequence number, time of arrival and time of sending.
_MESSAGE = struct.Struct("<BQH4xq8x")
# After two times: the size and checksum of the records, and the length of the compression's name.
_CHUNK = struct.Struct("<16xQII")
_MALFORMED = (McapError, OverflowError, RuntimeError, ValueError, struct.error, zstandard.ZstdError)


class McapFile:
    def __init__(self, stream: BinaryIO, contents: Contents) -> None:
        self._stream, self._contents = stream, contents
        self._schemas: dict[int, records.Schema] = {}
        self._channels: dict[int, Channel] = {}
        self._spoilt = 0

    def __iter__(self) -> Iterator[Message]:
        if self._stream.read(len(MAGIC)) != MAGIC:
            raise DamageError("is no MCAP file")
        held: list[Message] = []
        while len(head := self._stream.read(_RECORD.size)) == _RECORD.size:
            opcode, size = _RECORD.unpack(head)
            if not opcode or size > LARGEST_RECORD:
                # A power loss leaves zeros, which may begin inside the last message.
                del held[-1:]
                break
            yield from held
            if opcode == Opcode.FOOTER:
                if self._spoilt:
                    raise DamageError(f"is damaged in {self._spoilt} places, whose messages are lost")
                return
            body, held = self._stream.read(size), []
            try:
                self._parse(_unpacked(body, whole=len(body) == size) if opcode == Opcode.CHUNK else head + body, held)
            except _MALFORMED:
                self._spoilt += 1
        yield from held
        raise DamageError("is cut short, as by a power loss or a killed recorder")

    def _parse(self, data: bytes, messages: list[Message]) -> None:
        """Add the messages among these records, up to the first record that is not whole."""
        at, end, channels = 0, len(data), self._channels
        message, before, unpack = Opcode.MESSAGE.value, _MESSAGE.size, _MESSAGE.unpack_from
        while at < end:
            if data[at] == message:
                _, size, number, received = unpack(data, at)
                if (after := at + 9 + size) > end or after < at + before or number not in channels:
                    raise ValueError
                messages.append((channels[number], received, data[at + before : after]))
            else:
                opcode, size = _RECORD.unpack_from(data, at)
                if not opcode:
                    del messages[-1:]
                if (after := at + 9 + size) > end or not opcode:
                    raise ValueError
                if opcode in (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.METADATA):
                    self._describe(opcode, ReadDataStream(BytesIO(data[at + 9 : after])))
            at = after

    def _describe(self, opcode: int, stream: ReadDataStream) -> None:
        if opcode == Opcode.SCHEMA:
            schema = records.Schema.read(stream)
            self._schemas[schema.id] = schema
        elif opcode == Opcode.CHANNEL:
            found = records.Channel.read(stream)
            schema = self._schemas.get(found.schema_id) or records.Schema(0, b"", "", "")
            qos = found.metadata.get("offered_qos_profiles", "")
            self._channels[found.id] = self._contents.channel(
                found.topic, schema.name, found.message_encoding, qos, schema.data, schema.encoding
            )
        elif text := records.Metadata.read(stream).metadata.get("serialized_metadata"):
            self._contents.embedded = text


def _unpacked(chunk: bytes, *, whole: bool) -> bytes:
    """A chunk's records, or as many as its beginning holds."""
    size, checksum, length = _CHUNK.unpack_from(chunk)
    compression, data = chunk[_CHUNK.size : _CHUNK.size + length], chunk[_CHUNK.size + length + 8 :]
    if size > LARGEST_RECORD:
        raise ValueError
    if compression == b"zstd":
        data = zstandard.ZstdDecompressor().stream_reader(data).read(size)
    elif compression == b"lz4":
        data = lz4.frame.LZ4FrameDecompressor().decompress(data, size)
    elif compression:
        raise ValueError
    if whole and (len(data) != size or checksum not in (0, zlib.crc32(data))):
        raise ValueError
    return data
