"""The ways in which a chunk is compressed, undone in bounded memory."""

import struct
import zlib

import lz4.block
import xxhash

from .errors import Damaged, Unreadable

MAX_BYTES = 32 << 20
GZIP, ZLIB, NONE, LZ4 = 1, 2, 3, 4

# lz4-java's block stream, which is not the LZ4 frame format.
_LZ4_HEADER = struct.Struct("<8sBIII")
_LZ4_RAW, _LZ4_PACKED = 1, 2
_LZ4_SEED = 0x9747B28C


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Unreadable(f"is past the limit of {MAX_BYTES >> 20} MiB")


def inflate(scheme: int, data: bytes) -> bytes:
    if scheme == NONE:
        return data
    if scheme == LZ4:
        return _lz4(data)
    if scheme not in (GZIP, ZLIB):
        raise Unreadable(f"has compression type {scheme}, which is not gzip, zlib, LZ4 or none")
    stream = zlib.decompressobj(zlib.MAX_WBITS + (16 if scheme == GZIP else 0))
    try:
        plain = stream.decompress(data, MAX_BYTES + 1)
    except zlib.error as error:
        raise Damaged(f"it does not inflate ({error})") from None
    check_size(len(plain))
    if not stream.eof:
        raise Damaged("its compressed data is cut short")
    return plain


def _lz4(data: bytes) -> bytes:
    plain = bytearray()
    at = 0
    while at + _LZ4_HEADER.size <= len(data):
        magic, token, stored, size, checksum = _LZ4_HEADER.unpack_from(data, at)
        if magic != b"LZ4Block" or token >> 4 not in (_LZ4_RAW, _LZ4_PACKED):
            raise Damaged("an LZ4 block has a bad header")
        if stored == size == 0:
            return bytes(plain)
        check_size(len(plain) + size)
        at += _LZ4_HEADER.size + stored
        if at > len(data):
            break
        block = data[at - stored : at]
        if token >> 4 == _LZ4_PACKED:
            try:
                block = lz4.block.decompress(block, uncompressed_size=size)
            except lz4.block.LZ4BlockError:
                raise Damaged("an LZ4 block does not inflate") from None
        if len(block) != size or xxhash.xxh32_intdigest(block, _LZ4_SEED) & 0xFFFFFFF != checksum:
            raise Damaged("an LZ4 block fails its checksum")
        plain += block
    raise Damaged("its compressed data is cut short")
