"""Arguments for each kernel: small ones for the CPU executor, large ones for timing on a GPU.

An array is a pointer. A list is a struct, passed by value or by pointer as the kernel's parameter says.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass
class Launch:
    arguments: list[Any]
    grid: int | tuple[int, ...]
    block: int | tuple[int, ...]
    shared_bytes: int = 0


def launches(name: str, large: bool = False) -> list[Launch]:
    """For the kernel whose file name starts with `name`; several where it chooses between spaces."""
    made = getattr(_Inputs(large), name[:3])()
    return made if isinstance(made, list) else [made]


class _Inputs:
    def __init__(self, large: bool) -> None:
        self.random = np.random.default_rng(1)
        self.large = large
        self.blocks, self.block = (1024, 256) if large else (2, 8)
        self.threads = self.blocks * self.block
        #: The length of a thread's inner loop, and the side of a matrix and of its tiles.
        self.depth, self.side, self.tile = (64, 1024, 16) if large else (19, 6, 3)

    def floats(self, count: int) -> Any:
        return self.random.uniform(-1, 1, count).astype(np.float32)

    def ints(self, count: int, below: int) -> Any:
        return self.random.integers(0, below, count, dtype=np.int32)

    def each(self) -> Any:
        return self.floats(self.threads)

    def linear(self, *arguments: Any, shared_bytes: int = 0) -> Launch:
        return Launch(list(arguments), self.blocks, self.block, shared_bytes)

    def square(self, *arguments: Any, layers: int = 1) -> Launch:
        tiles = self.side // self.tile
        return Launch(list(arguments), (tiles, tiles, layers), (self.tile, self.tile))

    def matrix(self, layers: int = 1) -> Any:
        return self.floats(self.side**2 * layers)

    def graph(self) -> tuple[Any, Any]:
        rows = np.concatenate([[0], np.cumsum(self.ints(self.threads, self.depth))]).astype(np.int32)
        return rows, self.ints(rows[-1], self.threads)

    def e01(self) -> Launch:
        return self.square(self.matrix(), self.matrix(), self.matrix(), self.side)

    def e02(self) -> Launch:
        return self.square(self.matrix(19), self.matrix(19), self.side, self.side, 19)

    def e03(self) -> Launch:
        rows, columns = self.graph()
        return self.linear(rows, columns, self.floats(len(columns)), self.each(), self.each(), self.threads)

    def e04(self) -> Launch:
        count = min(self.threads, 16384)
        return self.linear(self.floats(4 * count), self.floats(3 * count), count)

    def e05(self) -> Launch:
        count = self.threads * self.depth
        return self.linear(self.ints(count, 256).astype(np.uint8), self.ints(256, 9), count)

    def e06(self) -> Launch:
        points, centres = self.floats(self.threads * 5), self.floats(self.depth * 5)
        return self.linear(points, centres, self.ints(self.threads, 9), self.each(), self.threads, self.depth, 5)

    def e07(self) -> Launch:
        return self.square(self.matrix(4), self.floats(9), self.matrix(4), self.side, 4 * self.side)

    def e08(self) -> Launch:
        return Launch([self.floats(256 * self.blocks), self.floats(self.blocks), 256 * self.blocks], self.blocks, 256)

    def e09(self) -> Launch:
        side = 4096 if self.large else 32
        return Launch([self.floats(side**2), self.floats(side**2), side], (side // 32, side // 32), (32, 8))

    def e10(self) -> Launch:
        count = self.threads * self.depth
        return self.linear(self.floats(1), self.floats(count), self.floats(count), count)

    def e11(self) -> Launch:
        x, y = self.floats(self.threads * self.depth), self.floats(self.threads * self.depth)
        gain, bias = self.floats(self.depth), self.floats(self.depth)
        return self.linear(x, gain, bias, self.each(), self.each(), y, self.threads, self.depth)

    def e12(self) -> Launch:
        return self.linear(*self.graph(), self.ints(self.threads, 3) - 1, self.ints(1, 1), self.threads, 1)

    def g01(self) -> Launch:
        count = min(self.depth, self.block)
        return self.linear(self.floats(self.block), self.floats(self.threads * count), self.each(), count)

    def g02(self) -> Launch:
        nodes = np.zeros(15, "i4, i4, f4")
        nodes[:] = [(2 * i + 1, 2 * i + 2, i / 4) if i < 7 else (-1, -1, i) for i in range(15)]
        return self.linear(nodes, self.ints(self.threads, 15), self.floats(64), self.each())

    def g03(self) -> Launch:
        return self.linear([*(self.each() for _ in range(6)), self.threads, 3, 0.25])

    def g04(self) -> Launch:
        rows, columns = self.graph()
        return self.linear([self.threads, rows, columns, self.floats(len(columns))], self.each(), self.each())

    def g05(self) -> Launch:
        return self.square(*([self.matrix(), self.matrix()] for _ in range(3)), self.side, layers=2)

    def g06(self) -> Launch:
        return self.linear(*(self.each() for _ in range(4)), self.ints(self.threads, 9), self.each(), self.threads)

    def g07(self) -> Launch:
        offsets = self.ints(64 * self.blocks, self.threads)
        return self.linear(self.floats(2 * self.threads), offsets, self.each(), min(self.block, 64))

    def g08(self) -> Launch:
        return Launch([self.floats(256 * self.blocks), self.floats(256 * self.blocks), 3], self.blocks, 256)

    def g09(self) -> Launch:
        values, out = self.each().astype(np.float64), self.each().astype(np.float64)
        count = self.block - 3
        return Launch([values, self.ints(self.threads, 4) - 1, out, count], self.blocks, count, 16 * self.block)

    def g10(self) -> list[Launch]:
        count = self.threads * self.depth
        return [self.linear(self.floats(n), self.ints(count, n), self.each(), n, self.depth) for n in (40, 2000)]

    def g11(self) -> Launch:
        table = np.tile(np.array([-1, 0], np.int32), (512, 1))
        keys = self.ints(256 * self.blocks, 9) + 100
        keys[0] = 1  # the one thread that finds its key in shared memory
        for key, start in ((1, 256), (100, 0), (101, 0)):
            table[start + (key * 40503 & 255)] = key, key + 7
        return Launch([table, keys, self.ints(len(keys), 9), 255], self.blocks, 256)

    def g12(self) -> Launch:
        count = 64 * self.threads if self.large else 128
        return Launch([self.ints(count, 99), self.ints(count, 9), count], self.blocks, max(self.block, 32))

    def h01(self) -> Launch:
        return Launch([self.ints(self.threads * 7, 99), 7], self.blocks, min(self.block, 64))

    def h02(self) -> Launch:
        return self.linear(self.floats(50), self.floats(self.threads * 5), self.floats(self.threads * 5), 5)

    def h03(self) -> Launch:
        return self.linear(self.each(), self.each(), self.threads // self.blocks + 3)

    def h04(self) -> Launch:
        heads = np.zeros((self.threads, 4), np.int32)
        heads[:, 2:] = self.ints(2 * self.threads, 9).reshape(-1, 2)
        buckets = [heads[i] if i % 3 else None for i in range(self.threads)]
        return self.linear(buckets, np.zeros_like(heads), self.ints(self.threads, 9), self.ints(self.threads, 9))

    def h05(self) -> Launch:
        return self.linear(self.each(), self.each(), self.block, shared_bytes=5 * self.block + 32)

    def h06(self) -> Launch:
        return self.linear(self.each(), self.each(), self.depth)

    def h07(self) -> list[Launch]:
        return [
            self.linear(self.ints(self.blocks * n, 99), self.ints(self.blocks * n, 9), self.ints(self.threads, 9), n)
            for n in (64, 256)
        ]

    def h08(self) -> Launch:
        return self.linear(self.floats(2 * self.threads), self.floats(7), self.each(), self.block + 7, 7)

    def h09(self) -> Launch:
        return self.linear(self.floats(256 * self.blocks), self.ints(4, 64), self.each())

    def h10(self) -> Launch:
        return self.linear(self.floats(self.threads + 10), self.each(), 5)

    def h11(self) -> Launch:
        keys, out = self.ints(32 * self.threads, 99), self.ints(32 * self.threads, 9)
        return Launch([np.sort(self.ints(70, 99)), keys, out, 70], self.blocks, max(self.block, 32))

    def h12(self) -> Launch:
        tensors = [[self.floats(rows * self.threads), np.uint64(4 * self.threads), rows] for rows in (2, 5, 3)]
        return self.linear(tensors, [self.floats(5), self.floats(5), 3], self.each())
