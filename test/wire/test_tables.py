import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.wire import cdr, samples, tables
from vt_bridge_ros.wire.topics import JOINTS, POSE

stamps, texts = st.integers(0, 2**60), st.sampled_from(["", "base", "tool", "länger"])


def numbers(least, most):
    return st.lists(st.floats(allow_nan=False), min_size=least, max_size=most).map(np.array)


def big_endian(kind, raw):
    return bytes(cdr.typestore().serialize_cdr(cdr.decode(kind, raw), kind, little_endian=False))


def mixed(kind, messages):
    spoilt = st.builds(lambda raw, end: raw[:end], messages, st.integers(0, 60)) | st.binary(max_size=90)
    return st.tuples(st.just(kind), st.lists(messages | messages.map(lambda raw: big_endian(kind, raw)) | spoilt))


@given(
    mixed(POSE, st.builds(samples.write_stamped, stamps, texts, numbers(7, 7)))
    | mixed(JOINTS, st.builds(samples.write_joints, stamps, st.lists(texts, max_size=2), *[numbers(0, 2)] * 3))
)
def test_a_table_holds_what_each_message_gives_alone(case):
    kind, raws = case
    found = {
        row: (message, place) for rows, message in tables.read_tables(kind, raws) for place, row in enumerate(rows)
    }
    for row, (raw, stamp) in enumerate(zip(raws, tables.read_stamps(raws), strict=True)):
        try:
            alone = samples.read_joints(raw) if kind == JOINTS else samples.read_stamped(kind, raw)
        except UserError:
            assert row not in found
            continue
        message, place = found[row]
        assert (stamp, message[1]) == alone[:2]
        for field in ("position", "effort") if kind == JOINTS else ("values",):
            assert np.array_equal(getattr(message, field)[place], getattr(alone, field), equal_nan=True)
