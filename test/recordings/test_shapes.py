import random
from dataclasses import asdict

import numpy as np
import pytest
from rosbags.interfaces import Nodetype
from rosbags.typesys import get_types_from_msg

from ood_monitor.recordings.bags.decoder import make_decoder
from ood_monitor.recordings.bags.message_types import build_store
from ood_monitor.recordings.bags.shapes import compile_shape
from ood_monitor.recordings.bags.storage import Channel

NAME = "acme/msg/Random"
KINDS = ["bool", "byte", "int8", "uint16", "int32", "uint64", "float32", "float64", "string"]
KINDS += ["std_msgs/Header", "geometry_msgs/Point32", "sensor_msgs/JointState"]


def value(store, field, chance):
    node, detail = field
    if node == Nodetype.NAME:
        parts = (value(store, part, chance) for _, part in store.fielddefs[detail][1])
        return store.types[detail](*parts)
    if node == Nodetype.BASE:
        return "é" * chance.randrange(3) if detail[0] == "string" else chance.randrange(100)
    item, length = detail
    items = [value(store, item, chance) for _ in range(length or chance.randrange(3))]
    numbers = item[0] == Nodetype.BASE and item[1][0] != "string"
    return np.array(items, dtype=item[1][0]) if numbers else items


@pytest.mark.parametrize("encoding", ["cdr", "ros1"])
def test_random_types_decode_as_rosbags_decodes_them(encoding):
    chance = random.Random(0)
    for _ in range(25):
        fields = (
            f"{chance.choice(KINDS)}{chance.choice(['', '[]', '[2]'])} f{n}" for n in range(4)
        )
        text = "\n".join(fields)
        store = build_store(NAME, get_types_from_msg(text, NAME))
        serialize, plain = (getattr(store, f"{way}serialize_{encoding}") for way in ("", "de"))
        decode = make_decoder(Channel("/random", NAME, encoding, text), ())
        messages = [value(store, (Nodetype.NAME, NAME), chance) for _ in range(8)]
        blobs = [bytes(serialize(message, NAME)) for message in messages]
        shape = compile_shape(store, NAME, blobs[0], cdr=encoding == "cdr")
        assert repr(shape(blobs[0])) == repr(plain(blobs[0], NAME))
        for data in blobs[:1] * 11 + blobs:
            np.testing.assert_equal(asdict(decode(data)), asdict(plain(data, NAME)))


def test_the_same_length_in_another_shape_or_byte_order_is_not_misread():
    name = "sensor_msgs/msg/JointState"
    store, decode = build_store(name, {}), make_decoder(Channel("/joints", name, "cdr"), ())
    header = value(store, (Nodetype.NAME, "std_msgs/msg/Header"), random.Random(0))
    ones = np.ones(2)
    for names in [["hip", "knee_left"]] * 12 + [["knee_left", "hip"]]:
        for order in (True, False):
            message = store.types[name](header, names, ones, ones, ones)
            found = decode(bytes(store.serialize_cdr(message, name, little_endian=order)))
            assert (found.name, list(found.effort)) == (names, [1, 1])
