"""HyperLogLog registers and a Bloom filter fed by wrapping 64-bit hashing, shifts and scattered
updates.
"""

import numpy as np


def mix64(x, seed=0):
    x = x.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15 * (seed + 1) % 2**64)
    x ^= x >> 30
    x *= np.uint64(0xBF58476D1CE4E5B9)
    x ^= x >> 27
    x *= np.uint64(0x94D049BB133111EB)
    return x ^ (x >> 31)


class Sketch:
    def __init__(self, precision, bloom_bits):
        self.p = precision
        self.registers = np.zeros(1 << precision, dtype=np.uint8)
        self.bloom = np.zeros(bloom_bits // 8, dtype=np.uint8)

    def add(self, keys):
        h = mix64(keys)
        bucket = (h >> (64 - self.p)).astype(np.intp)
        rank = np.bitwise_count(h ^ (h - 1))
        np.maximum.at(self.registers, bucket, rank)
        for seed in (1, 2):
            bit = (mix64(keys, seed) % (8 * self.bloom.size)).astype(np.int64)
            np.bitwise_or.at(self.bloom, bit >> 3, (1 << (bit & 7)).astype(np.uint8))

    def estimate(self):
        m = len(self.registers)
        return 0.7213 / (1 + 1.079 / m) * m * m / np.sum(2.0 ** -self.registers.astype(int))


def setup(scale: int) -> tuple:
    n, precision, bits = {1: (2_000, 8, 1 << 14), 2: (700_000, 14, 1 << 22)}[scale]
    rng = np.random.default_rng(109)
    return Sketch(precision, bits), rng.integers(0, 2 * n, n) * 7919


def kernel(sketch, keys):
    sketch.add(keys)
    return sketch.estimate(), int(np.unpackbits(sketch.bloom).sum()), sketch.registers
