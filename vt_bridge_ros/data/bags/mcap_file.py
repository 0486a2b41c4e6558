"""Reading an MCAP file from front to back, with no need of its index.

The `mcap` package's reader gives up at the first damage, loses all of a chunk that is cut short, and takes several
times as long for each message. A test checks that the two agree on whole files.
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
# A record that claims to be larger is taken as damage.
MAX_RECORD_BYTES = 2**30
# A record's opcode, and the size of its body.
_RECORD_HEADER = struct.Struct("<BQ")
# A record's header, then a message's channel, sequence number (skipped), time of arrival and time of sending (skipped).
_MESSAGE_HEADER = struct.Struct("<BQH4xq8x")
# Two times (skipped), the size and checksum of the uncompressed records, and the length of the compression's name.
_CHUNK_HEADER = struct.Struct("<16xQII")
# The size of the length field between that name and the chunk's records.
_CHUNK_LENGTH_BYTES = 8
_MALFORMED = (McapError, OverflowError, RuntimeError, ValueError, struct.error, zstandard.ZstdError)


class McapFile:
    """Iterates over the intact messages of an MCAP file, and then raises `DamageError` if it has any damage.

    It adds the file's channels and embedded metadata to `contents` as it meets them.
    """

    def __init__(self, stream: BinaryIO, contents: Contents) -> None:
        self._stream = stream
        self._contents = contents
        self._schemas: dict[int, records.Schema] = {}
        self._channels: dict[int, Channel] = {}
        self._damaged_records = 0

    def __iter__(self) -> Iterator[Message]:
        if self._stream.read(len(MAGIC)) != MAGIC:
            raise DamageError("is no MCAP file")
        # A record's messages are held back until the header of the next record has been checked.
        pending: list[Message] = []
        while len(header := self._stream.read(_RECORD_HEADER.size)) == _RECORD_HEADER.size:
            opcode, size = _RECORD_HEADER.unpack(header)
            if not opcode or size > MAX_RECORD_BYTES:
                # A power loss leaves zeros, which may begin inside the last message.
                del pending[-1:]
                break
            yield from pending
            if opcode == Opcode.FOOTER:
                if self._damaged_records:
                    raise DamageError(f"is damaged in {self._damaged_records} places, whose messages are lost")
                return
            body = self._stream.read(size)
            pending = []
            try:
                data = _decompress_chunk(body, whole=len(body) == size) if opcode == Opcode.CHUNK else header + body
                self._parse_records(data, pending)
            except _MALFORMED:
                self._damaged_records += 1
        yield from pending
        raise DamageError("is cut short, as by a power loss or a killed recorder")

    def _parse_records(self, data: bytes, messages: list[Message]) -> None:
        """Append the messages among these records to `messages`. Raise ValueError at a record that is not whole."""
        # The loop runs once for each message of a bag, so it looks up nothing but local names.
        channels = self._channels
        message_opcode = Opcode.MESSAGE.value
        record_header_size = _RECORD_HEADER.size
        message_header_size = _MESSAGE_HEADER.size
        unpack_message_header = _MESSAGE_HEADER.unpack_from
        data_size = len(data)
        start = 0
        while start < data_size:
            if data[start] == message_opcode:
                _, size, channel_id, received = unpack_message_header(data, start)
                end = start + record_header_size + size
                if end > data_size or end < start + message_header_size or channel_id not in channels:
                    raise ValueError
                messages.append((channels[channel_id], received, data[start + message_header_size : end]))
            else:
                opcode, size = _RECORD_HEADER.unpack_from(data, start)
                if not opcode:
                    # The zeros of a power loss may have begun inside the last message.
                    del messages[-1:]
                    raise ValueError
                end = start + record_header_size + size
                if end > data_size:
                    raise ValueError
                if opcode in (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.METADATA):
                    self._read_description(opcode, ReadDataStream(BytesIO(data[start + record_header_size : end])))
            start = end

    def _read_description(self, opcode: int, stream: ReadDataStream) -> None:
        """Read and remember a schema, channel or metadata record."""
        if opcode == Opcode.SCHEMA:
            schema = records.Schema.read(stream)
            self._schemas[schema.id] = schema
        elif opcode == Opcode.CHANNEL:
            channel = records.Channel.read(stream)
            schema = self._schemas.get(channel.schema_id) or records.Schema(0, b"", "", "")
            qos = channel.metadata.get("offered_qos_profiles", "")
            self._channels[channel.id] = self._contents.channel(
                channel.topic, schema.name, channel.message_encoding, qos, schema.data, schema.encoding
            )
        elif text := records.Metadata.read(stream).metadata.get("serialized_metadata"):
            self._contents.embedded_metadata = text


def _decompress_chunk(chunk: bytes, *, whole: bool) -> bytes:
    """Return a chunk's records. If the chunk is not `whole`, return as much as its beginning holds, unchecked."""
    size, checksum, name_length = _CHUNK_HEADER.unpack_from(chunk)
    name_end = _CHUNK_HEADER.size + name_length
    compression = chunk[_CHUNK_HEADER.size : name_end]
    data = chunk[name_end + _CHUNK_LENGTH_BYTES :]
    if size > MAX_RECORD_BYTES:
        raise ValueError
    if compression == b"zstd":
        data = zstandard.ZstdDecompressor().stream_reader(data).read(size)
    elif compression == b"lz4":
        data = lz4.frame.LZ4FrameDecompressor().decompress(data, size)
    elif compression:
        raise ValueError
    # A checksum of zero means that the writer computed none.
    if whole and (len(data) != size or checksum not in (0, zlib.crc32(data))):
        raise ValueError
    return data
