"""Float32 causal transformer with weights in nested dicts, returning class probabilities
per token.
"""

import math

import numpy as np


def softmax(x, axis=-1):
    e = np.exp(x - x.max(axis=axis, keepdims=True))
    return e / e.sum(axis=axis, keepdims=True)


def normalize(x, gain, shift, eps=1e-5):
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt(x.var(-1, keepdims=True) + eps) * gain + shift


def gelu(x):
    return x / 2 * (1 + np.tanh(0.7978845608 * x * (1 + 0.044715 * x**2)))


def dense(x, weight, bias=None):
    y = x @ weight
    if bias is not None:
        y += bias
    return y


def self_attention(x, layer, heads):
    t, d = x.shape
    q, k, v = (
        part.reshape(t, heads, d // heads).transpose(1, 0, 2)
        for part in np.split(dense(x, **layer["qkv"]), 3, axis=-1)
    )
    scores = q @ k.swapaxes(-1, -2) / math.sqrt(d // heads)
    scores = np.where(np.tril(np.ones((t, t), dtype=bool)), scores, -np.inf)
    mixed = (softmax(scores) @ v).transpose(1, 0, 2).reshape(t, d)
    return dense(mixed, **layer["out"])


def setup(scale: int) -> tuple:
    t, d, depth = {1: (16, 32, 2), 2: (448, 256, 4)}[scale]
    rng = np.random.default_rng(103)

    def rand(*shape, std=1.0):
        return (std * rng.standard_normal(shape)).astype(np.float32)

    def lin(n_in, n_out):
        return {"weight": rand(n_in, n_out, std=0.7 / n_in**0.5), "bias": rand(n_out, std=0.02)}

    def norm():
        return {"gain": 1 + rand(d, std=0.05), "shift": rand(d, std=0.05)}

    layers = [
        {
            "norm1": norm(),
            "qkv": lin(d, 3 * d),
            "out": lin(d, d),
            "norm2": norm(),
            "up": lin(d, 4 * d),
            "down": lin(4 * d, d),
        }
        for _ in range(depth)
    ]
    params = {
        "embed": rand(500, d),
        "pos": rand(512, d, std=0.1),
        "layers": layers,
        "norm": norm(),
        "head": lin(d, 20),
    }
    return rng.integers(0, 500, t), params, 4


def kernel(tokens, params, heads):
    x = params["embed"][tokens] + params["pos"][: len(tokens)]
    for layer in params["layers"]:
        x = x + self_attention(normalize(x, **layer["norm1"]), layer, heads)
        hidden = gelu(dense(normalize(x, **layer["norm2"]), **layer["up"]))
        x = x + dense(hidden, **layer["down"])
    return softmax(dense(normalize(x, **params["norm"]), **params["head"]))
