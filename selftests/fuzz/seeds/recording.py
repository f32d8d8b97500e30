#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""recording.py FOLDER: writes recordings in both of the forms that fuzz_recording.c takes."""

import struct
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "reader"))
from recording_format import END, chunks, make_recording  # noqa: E402

DESCRIPTIONS = {
    "cpu": """event cycles
              event cpu-clock ns
              property host here
              object lib file /lib/z.so build_id=0011223344
              sample user=main;a,b*4;inflate@lib kernel=entry;read count=3 detail=1
              flush
              thread 7 8 other
              sample user=main;?@lib user_end=2 cpu=3
              losses lost0=2 throttled=1
              epoch
              sample user=main""",
    "locks": """purpose lock
                sample kind=lock kernel=open;!mutex_lock lock=table_mutex address=64 flags=8
                sample kind=futex user=main;wait address=4096 weight=9 time=5""",
    "generated": """object run jit [jit] base=5
                    sample user=main;?@run=4100;?@run=4200 time=10
                    sample user=main;?@run=4100;?@run=4200 time=30
                    jit 5 4096 64 0 first
                    flush
                    jit 5 4096 256 20 second""",
}

for name, description in DESCRIPTIONS.items():
    data = make_recording(description)
    Path(sys.argv[1], name).write_bytes(data)
    Path(sys.argv[1], f"{name}.expanded").write_bytes(b"".join(
        struct.pack("<BH", chunk.type + 1 if chunk.index or chunk.type > 1 else 1, len(chunk.raw))
        + chunk.raw for chunk in chunks(data) if chunk.type != END))
