"""Decode detector boxes and run greedy per-class non-maximum suppression on shrinking
index arrays.
"""

import numpy as np


def to_corners(boxes):
    half = boxes[:, 2:] / 2
    return np.hstack([boxes[:, :2] - half, boxes[:, :2] + half])


def overlap(box, others):
    top_left = np.maximum(box[:2], others[:, :2])
    bottom_right = np.minimum(box[2:], others[:, 2:])
    inter = np.prod((bottom_right - top_left).clip(min=0), axis=1)
    area = (box[2] - box[0]) * (box[3] - box[1])
    areas = (others[:, 2] - others[:, 0]) * (others[:, 3] - others[:, 1])
    return inter / (area + areas - inter)


def setup(scale: int) -> tuple:
    objects, n = {1: (8, 100), 2: (700, 9_000)}[scale]
    rng = np.random.default_rng(114)
    truth = np.hstack([rng.uniform(100, 1800, (objects, 2)), rng.uniform(40, 140, (objects, 2))])
    which = rng.integers(0, objects, n)
    logits = rng.normal(-4, 1, (n, 3))
    logits[np.arange(n), which % 3] += 5
    return truth[which] + rng.normal(0, 5, (n, 4)), logits, 0.5, 0.45


def kernel(boxes, logits, min_score, max_iou):
    probs = 1 / (1 + np.exp(-logits))
    scores, classes = probs.max(1), probs.argmax(1)
    corners = to_corners(boxes)
    keep = []
    for c in np.unique(classes):
        idx = np.where((classes == c) & (scores > min_score))[0]
        idx = idx[np.argsort(-scores[idx])]
        while idx.size > 0:
            best, idx = idx[0], idx[1:]
            keep.append(best)
            idx = idx[overlap(corners[best], corners[idx]) <= max_iou]
    keep = np.array(keep, dtype=np.int64)
    return keep, corners[keep], scores[keep]
