"""Mounts a FUSE file system whose daemon takes requests and never answers them.

With a second argument, such as ESTALE, it answers each with that error instead. Otherwise a process
that has sent a request cannot be killed until this daemon ends. The daemon prints its pid once the
file system is mounted.
"""
import ctypes
import errno
import os
import struct
import sys

device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
if ctypes.CDLL(None).mount(b"stuck", sys.argv[1].encode(), b"fuse", 0, options) != 0:
    sys.exit("cannot mount")
unique, = struct.unpack_from("Q", os.read(device, 1 << 20), 8)
version = struct.pack("II", 7, 23).ljust(64, b"\0")
os.write(device, struct.pack("IiQ", 16 + len(version), 0, unique) + version)
print(os.getpid(), flush=True)
while True:
    unique, = struct.unpack_from("Q", os.read(device, 1 << 20), 8)
    if len(sys.argv) > 2:
        os.write(device, struct.pack("IiQ", 16, -getattr(errno, sys.argv[2]), unique))
