"""One epoch of minibatch training of a small classifier built from layer objects, updated
in place.
"""

import numpy as np


class Dense:
    def __init__(self, n_in, n_out, rng):
        self.W = rng.standard_normal((n_in, n_out)) / np.sqrt(n_in)
        self.b = np.full(n_out, 0.01)
        self.vW = np.zeros_like(self.W)
        self.vb = np.zeros_like(self.b)

    def forward(self, x):
        self.x = x
        return np.dot(x, self.W) + self.b

    def backward(self, grad, lr, momentum=0.9, decay=1e-3):
        upstream = grad.dot(self.W.T)
        self.vW = momentum * self.vW - lr * (self.x.T.dot(grad) + decay * self.W)
        self.vb = momentum * self.vb - lr * grad.sum(axis=0)
        self.W += self.vW
        self.b += self.vb
        return upstream


class Tanh:
    def forward(self, x):
        self.out = np.tanh(x)
        return self.out

    def backward(self, grad, lr):
        return grad * (1 - self.out**2)


def cross_entropy(logits, labels):
    shifted = logits - np.max(logits, axis=1, keepdims=True)
    logp = shifted - np.log(np.sum(np.exp(shifted), axis=1, keepdims=True))
    rows = np.arange(len(labels))
    grad = np.exp(logp)
    grad[rows, labels] -= 1
    return -logp[rows, labels].mean(), grad / len(labels)


def setup(scale: int) -> tuple:
    n, width = {1: (128, 24), 2: (9_600, 64)}[scale]
    rng = np.random.default_rng(104)
    y = rng.integers(0, 6, n)
    X = 0.4 * rng.standard_normal((6, 20))[y] + rng.standard_normal((n, 20))
    layers = [Dense(20, width, rng), Tanh(), Dense(width, width, rng), Tanh(), Dense(width, 6, rng)]
    return layers, X, y, rng.permutation(n), 32, 0.01


def kernel(layers, X, y, order, batch_size, lr):
    losses = []
    for start in range(0, len(X), batch_size):
        batch = order[start : start + batch_size]
        h = X[batch]
        for layer in layers:
            h = layer.forward(h)
        loss, grad = cross_entropy(h, y[batch])
        for layer in reversed(layers):
            grad = layer.backward(grad, lr)
        losses.append(loss)
    return np.array(losses), layers[-1].W.copy()
