"""Reading many messages at once, compared with reading each of them alone."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.wire import cdr, samples, tables
from vt_bridge_ros.wire.topics import JOINTS, POSE

stamps = st.integers(0, 2**60)
texts = st.sampled_from(["", "base", "tool", "länger"])


def numbers(min_size, max_size):
    return st.lists(st.floats(allow_nan=False), min_size=min_size, max_size=max_size).map(np.array)


def big_endian(kind, raw):
    return bytes(cdr.typestore().serialize_cdr(cdr.decode(kind, raw), kind, little_endian=False))


def mixed(kind, messages):
    """Return a strategy for (kind, list of messages), with both byte orders and malformed messages among them."""
    malformed = st.builds(lambda raw, end: raw[:end], messages, st.integers(0, 60)) | st.binary(max_size=90)
    return st.tuples(st.just(kind), st.lists(messages | messages.map(lambda raw: big_endian(kind, raw)) | malformed))


@given(
    mixed(POSE, st.builds(samples.write_stamped, stamps, texts, numbers(7, 7)))
    | mixed(JOINTS, st.builds(samples.write_joints, stamps, st.lists(texts, max_size=2), *[numbers(0, 2)] * 3))
)
def test_a_table_holds_what_each_message_gives_alone(case):
    kind, raws = case
    found = {
        row: (message, index) for rows, message in tables.read_tables(kind, raws) for index, row in enumerate(rows)
    }
    for row, (raw, stamp) in enumerate(zip(raws, tables.read_stamps(raws), strict=True)):
        try:
            alone = samples.read_joints(raw) if kind == JOINTS else samples.read_stamped(kind, raw)
        except UserError:
            assert row not in found
            continue
        message, index = found[row]
        assert stamp == alone.stamp
        if kind == JOINTS:
            assert message.name == alone.name
        else:
            assert message.frame == alone.frame
        for field in ("position", "effort") if kind == JOINTS else ("values",):
            assert np.array_equal(getattr(message, field)[index], getattr(alone, field), equal_nan=True)
