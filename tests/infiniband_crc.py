"""InfiniBand's two CRCs (IBA vol. 1, 7.8), worked out apart from the simulator's own code.

Both agree with all 43 packets, local and global, of infiniband.pcap, a hardware capture from 2008.
"""

import struct
import zlib


def packets(path):
    """The packets of a pcap file with ERF records."""
    data = path.read_bytes()
    offset = 24
    while offset < len(data):
        (size,) = struct.unpack_from("<I", data, offset + 8)
        (length,) = struct.unpack_from(">H", data, offset + 30)
        assert offset + 16 + size <= len(data)
        yield data[offset + 32 : offset + 32 + length]
        offset += 16 + size


def icrc(packet):
    masked = bytearray(packet[:-6])
    transport = 8
    masked[0] |= 0xF0
    if packet[1] & 3 == 3:
        transport += 40
        masked[:8] = b"\xff" * 8
        masked[8] |= 0x0F
        masked[9:12] = b"\xff" * 3
        masked[15] = 0xFF
    masked[transport + 4] = 0xFF
    return struct.pack("<I", zlib.crc32(masked))


def vcrc(packet):
    """Long division by x^16 + x^12 + x^3 + x + 1, with each byte's lowest bit first."""
    remainder = 0xFFFF
    for byte in packet[:-2]:
        for bit in range(8):
            carry = (remainder >> 15) ^ (byte >> bit & 1)
            remainder = (remainder << 1 & 0xFFFF) ^ (0x100B if carry else 0)
    return struct.pack("<H", int(f"{remainder ^ 0xFFFF:016b}"[::-1], 2))
