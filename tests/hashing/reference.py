"""docs/digest.md, implemented from that page alone: slow, and with nothing from the package."""

import dataclasses
import math
import struct

import numpy as np
from blake3 import blake3


def count(n):
    return n.to_bytes(8, "little")


def stream(value):
    if value is None or isinstance(value, bool):
        return {None: b"N", True: b"T", False: b"F"}[value]
    if isinstance(value, int):
        if -(2**63) <= value < 2**63:
            return b"i" + value.to_bytes(8, "little", signed=True)
        size = abs(value).bit_length() // 8 + 1
        return b"I" + count(size) + value.to_bytes(size, "little", signed=True)
    if isinstance(value, float):
        return b"f" + element(value, "f8")
    if isinstance(value, str):
        data = value.encode("utf-8", "surrogatepass")
        return b"s" + count(len(data)) + data
    if isinstance(value, bytes):
        return b"b" + count(len(value)) + value
    if isinstance(value, list | tuple):
        return b"l" + count(len(value)) + b"".join(map(stream, value))
    if isinstance(value, set | frozenset):
        return b"e" + count(len(value)) + b"".join(sorted(map(stream, value)))
    if isinstance(value, dict):
        entries = sorted(stream(key) + stream(item) for key, item in value.items())
        return b"d" + count(len(value)) + b"".join(entries)
    if dataclasses.is_dataclass(value):
        return b"r" + stream(type(value).__name__) + stream(vars(value))
    return array_stream(value)


def element(number, code):
    if code[0] != "f":
        return int(number).to_bytes(int(code[1]), "little", signed=code[0] == "i")
    if math.isnan(number):
        return bytes.fromhex({"f2": "007e", "f4": "0000c07f", "f8": "000000000000f87f"}[code])
    return struct.pack({"f2": "<e", "f4": "<f", "f8": "<d"}[code], number)


def array_stream(array):
    cells = array.ravel().tolist()
    if array.dtype.kind == "U":
        names = sorted(set(cells))
        code = "k1" if len(names) <= 256 else "k2" if len(names) <= 65536 else "k4"
        rank = {name: i for i, name in enumerate(names)}
        bitmap, ranks = bytearray((len(cells) + 7) // 8), []
        for i, name in enumerate(cells):
            if i == 0 or name != cells[i - 1]:
                bitmap[i // 8] |= 1 << i % 8
                ranks.append(element(rank[name], code))
        body = count(len(names)) + b"".join(map(stream, names)) + bitmap + b"".join(ranks)
    else:
        if array.dtype.kind in "iu":
            codes = ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8"]
            low, high = min(cells, default=0), max(cells, default=0)
            code = next(c for c in codes if np.iinfo(c).min <= low and high <= np.iinfo(c).max)
        else:
            code = f"{array.dtype.kind}{array.itemsize}"
        body = b"".join(element(cell, code) for cell in cells)
    axes = count(array.ndim) + b"".join(map(count, array.shape))
    return b"a" + code.encode() + axes + blake3(body).digest()


def digest(value):
    return blake3(stream(value)).hexdigest()
