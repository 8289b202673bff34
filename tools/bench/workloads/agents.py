"""The Python side of python-256 and python-call. It does what the C++ agents of stream-256 and tool-call do.

Usage: agents.py stream|calls KEYS_FOLDER SECONDS SIZE. Prints its figures on one line.
"""

import multiprocessing
import random
import statistics
import sys
import time
from collections import deque
from pathlib import Path

import sealbus

PATIENCE = 60
TAGS = ["web"]
BURST = 64
RING = 2048
"""Parents come from the latest receipts."""
LEAD = 0.25
"""How many seconds the publisher may be ahead of the subscriber."""

workload, keys, seconds, size = sys.argv[1], Path(sys.argv[2]), float(sys.argv[3]), int(sys.argv[4])
processes = multiprocessing.get_context("fork")


def connect(role):
    return sealbus.Client(keys / f"{role}-0.key", patience=PATIENCE)


def payloads():
    """A number, then random filling that no store can compress."""
    noise, number = random.randbytes(size + (1 << 22)), 0
    while True:
        start = number * size % (1 << 22)
        yield number.to_bytes(8) + noise[start : start + size - 8]
        number += 1


def subscribe(ready, read):
    with connect("subscriber") as bus, bus.subscribe("bench.>", group=bus.name) as messages:
        ready.set()
        for number, message in enumerate(messages):
            if not (payload := message.payload):
                read.value = number
                return
            if int.from_bytes(payload[:8]) != number or len(payload) != size:
                sys.exit(f"Message {number} is cut, repeated or lost.")
            if number % BURST == 0:
                read.value = number
                if not (message.taint and message.parents):
                    sys.exit("A message lost its tag or its parent.")


def stream():
    ready, read = processes.Event(), processes.RawValue("q")
    subscriber = processes.Process(target=subscribe, args=[ready, read], daemon=True)
    subscriber.start()
    with connect("publisher") as bus:
        seeds = [bus.enqueue("aside.seed", "", tags=TAGS) for _ in range(RING)]
        recent, pending, source = [bus.receipt(seed) for seed in seeds], deque(), payloads()
        sent = stored = 0
        ready.wait(PATIENCE)
        started = time.monotonic()
        while (elapsed := time.monotonic() - started) < seconds:
            if sent > read.value * (1 + LEAD / (elapsed + 0.001)) + 8192:
                time.sleep(0.001)
                continue
            for number in range(sent, sent + BURST):
                pending.append(
                    bus.enqueue("bench.0", next(source), tags=TAGS, parents=[recent[number % RING]])
                )
            sent += BURST
            while pending and (receipt := pending[0].poll()):
                pending.popleft()
                recent[stored % RING] = receipt
                stored += 1
        bus.publish("bench.0", "")
        subscriber.join(PATIENCE)
        elapsed = time.monotonic() - started
    if subscriber.exitcode != 0 or read.value != sent:
        sys.exit(f"Of {sent} messages, {read.value} arrived.")
    print(sent / elapsed)


def execute():
    source = payloads()

    def download(url, path, notify, retries):
        return next(source)

    connect("executor").serve(download)


def calls():
    arguments = {
        "url": "https://www.example.com/prices?page=2",
        "path": "/data/reports/prices.csv",
        "notify": "desk@example.com",
        "retries": 2,
    }
    processes.Process(target=execute, daemon=True).start()
    with connect("caller") as bus:
        # The first one waits for the executor to connect.
        result, times = bus.call("download", arguments, tags=TAGS), []
        ends = time.perf_counter() + 1.1 * seconds
        while (started := time.perf_counter()) < ends or len(times) < 2:
            result = bus.call("download", arguments, tags=TAGS, parents=[result])
            times.append(1e6 * (time.perf_counter() - started))
            if result.failed or int.from_bytes(result.payload[:8]) != len(times):
                sys.exit(f"Result {len(times)} is wrong: {result.text[:200]!r}")
    percentiles = statistics.quantiles(times[len(times) // 11 :], n=100)
    print(percentiles[49], percentiles[98])


{"stream": stream, "calls": calls}[workload]()
