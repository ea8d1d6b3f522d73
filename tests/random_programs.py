"""Seeded random programs over arrays and scalars, and arguments for them.

A program grows one statement at a time and is run as it grows, so that most statements are valid
for the first arguments. Every operation has one right answer, bit for bit: sums are of integers,
and the sign of a zero that an extremum picks is removed by adding 0.
"""

import random
import re
import textwrap
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

# No uint32: what NumPy casts an invalid float to depends on its position in the array.
DTYPES = ["float64"] * 5 + ["float32", "int64"] * 3
DTYPES += ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint64", "float16"]
SPECIAL_FLOATS = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e300, -3e38, 6e4, 1e-310]
PARAMETERS = ["a", "b", "c", "x", "s", "n"]


def _each(text: str) -> list[str]:
    return re.split(r"[;\n]", text)


# A is an array, S a scalar, E either, V a variable that holds an array, W a view of one, and I an
# index. <name> is one of CHOICES[name].
CHOICES = {
    "op": ["+", "-", "*"] * 4 + ["/", "/", "//", "%", "&", "|", "^", "<<", ">>"],
    "cmp": ["<", "<=", "==", "!=", ">", ">="],
    "dtype": [f"np.{name}" for name in DTYPES],
    "unary": "sqrt abs negative square sign floor rint isnan isfinite logical_not positive".split(),
    "binary": "add subtract multiply divide fmod logical_and logical_xor less".split(),
    "extremum": ["maximum", "minimum", "fmax"],
    "axis": ["", "axis=0", "axis=-1", "axis=1", "axis=0, keepdims=True", "axis=-1, keepdims=True"],
    "slice": [":", "1:", ":-1", "1:-1", "::-1", "::2", "1::2", ":n", "n:", "2:", ":1", "-2::-1"],
    "number": "0 1 2 3 -1 7 200 -129 2**40 0.5 -0.0 2.0 -1.5 1e30 True".split(),
    "order": ["", "order='C'", "order='F'", "order='K'"],
}
RULES = {
    "W": ["V"] * 3
    + _each("""V[<slice>]; V[<slice>]; V[<slice>, <slice>]; V[..., <slice>]; V[I]; V[:, I]; W.T
    V[None]; V[..., None]; V[I:I]; V.reshape(-1); W.ravel(); V.reshape(-1, 2); W[::-1]
    W.swapaxes(0, -1); W.reshape(n, -1); np.squeeze(V); V[I, ...]"""),
    "A": ["W"] * 8
    + ["(A <op> E)", "(E <op> A)"] * 5
    + _each("""(A <cmp> E); (-A); (~A); abs(A); (A ** 2); np.<unary>(A); np.<binary>(A, E)
    (np.<extremum>(A, E) + 0); np.where(A <cmp> E, E, E); (np.clip(A, S, S) + 0); A.astype(<dtype>)
    A.copy(<order>); A.flatten(); A.T; A[<slice>]; A.reshape(-1); np.zeros_like(A)
    np.full_like(A, S); np.ones(V.shape, <dtype>); np.arange(n); np.asarray(E); np.array([S, S])
    np.concatenate((A, A)); (A.max(<axis>) + 0); (A <cmp> E).sum(<axis>); A.argmin(<axis>)
    (A <cmp> E).mean(<axis>); A.any(<axis>); A.astype(np.int16).sum(<axis>); V[V > S]
    ((A > S) * 3 @ (A < S)); np.cumsum(A > S); np.ascontiguousarray(A)
    np.outer(A.ravel()[:5], A)"""),
    "S": ["<number>", "N"] * 5
    + ["(S <op> S)"] * 4
    + _each("""V[I]; V[I, I]; len(V); V.size; (A.min() + 0); (A <cmp> E).sum(); A.argmax(); A.all()
    float(S); int(S); abs(S); (-S); <dtype>(S); min(S, S); max(S, S); (S <cmp> S); np.<unary>(S)
    (S if S <cmp> S else S); V.ravel()[I]"""),
    "E": ["A", "S"],
    "I": ["0", "1", "-1", "n", "K", "K", "K", "K - 1", "K + 1"],
}
LEAVES = {"W": ["V"], "A": ["V"], "S": ["<number>", "N"], "E": ["V", "N"], "I": RULES["I"]}
STATEMENTS = ["T = A"] * 6 + ["T = W", "T = S", "W[...] = E", "W[<slice>] = E", "V <op>= E"] * 2
STATEMENTS += _each("""V[<slice>] <op>= E; V[I] = E; V[I] <op>= S; V[I, I] = S; V[V <cmp> S] = S
    V[1:] = V[:-1] <op> E; V[:-1] <op>= V[1:]; np.<binary>(A, E, out=W); V.fill(S); V = A; N = S
    V, V = V, V; V[I], V[I] = V[I], V[I]; N <op>= S""")
HEADERS = _each("""for i in range(n):; for i in range(len(V)):; for i in range(1, V.shape[-1] - 1):
    for i in range(len(V) - 1, -1, -1):; for j in range(3):; for i, T in enumerate(V):
    if S <cmp> S:; if (A <cmp> E).any():; with np.errstate(all='ignore'):""")

# Every other program is numerical code of the usual kind, which seldom raises or leaves native
# code, and so tries the optimiser: fusion, vector loops, recurrences and the reuse of memory. X is
# an element or a row, and Y an expression of those.
RULES["X"] = ["V[K]", "V[K]", "V[K - 1]", "V[K + 1]", "V[1]", "V[K, K]", "V[K - 1, K]", "V[:, K]"]
RULES["Y"] = ["(Y <ring> Y)"] * 3 + ["X", "X", "N", "abs(Y)", "(Y if Y < Y else Y)"]
RULES["Z"] = ["(Z <ring> Z)"] * 4 + _each("""V; V; N; V[::-1]; V.T; V[0]; V.copy()
    (V.max(axis=0) + 0)
    np.where(Z > Z, Z, Z); (Z > N).sum(axis=-1, keepdims=True)""")
LEAVES |= {"X": RULES["X"], "Y": [*RULES["X"], "N"], "Z": ["V", "V", "V", "N"]}
CHOICES["ring"] = ["+", "-", "*"]
CHOICES["shift"] = ["1:-1", "2:", ":-2"]
NUMERIC_STATEMENTS = _each("""T = Z; T = Z; V[:] = Z; V <ring>= Z; V = Z; V, V = V, V; T = V[::-1]
    V[<shift>] = V[<shift>] <ring> V[<shift>]; V[<shift>] += Z[<shift>]; X = Y; N = Y
    V[..., <shift>] -= V[..., <shift>]""")
LOOP_STATEMENTS = ["X = Y", "X += Y", "X = Y", "x += Y", "s = Y", "X, X = X, Y", "V[:K] += Y"]
NUMERIC_HEADERS = [f"for {i} in range(1, len(a) - 1):" for i in "iijj"]
NUMERIC_HEADERS += ["for i in range(len(a) - 2, 0, -1):", "for j in range(1, K):", "if Y > Y:"]
NUMERIC_HEADERS += ["for _ in range(n):"]


def _values(rng: random.Random, dtype: str, count: int) -> np.ndarray:
    numbers = np.random.default_rng(rng.getrandbits(32))
    kind = np.dtype(dtype).kind
    if kind == "f":
        values, special = numbers.normal(2, 4, count), np.array(SPECIAL_FLOATS)
    elif kind == "b":
        values, special = numbers.integers(0, 2, count), np.array([0])
    else:
        values = numbers.integers(-9 if kind == "i" else 1, 20, count).astype(dtype)
        special = np.array([0, np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    if rng.random() < 0.2:
        values = np.where(numbers.random(count) < 0.3, numbers.choice(special, count), values)
    with np.errstate(all="ignore"):
        return values.astype(dtype)


def _array(rng: random.Random, dtype: str, shape: list[int]) -> np.ndarray:
    steps = [rng.choice([1, -1, 2]) if rng.random() < 0.25 else 1 for _ in shape]
    sizes = [size * abs(step) for size, step in zip(shape, steps, strict=True)]
    memory = _values(rng, dtype, int(np.prod(sizes)))
    whole = memory.reshape(sizes, order=rng.choice("CCCF"))
    return whole[(*(slice(None, None, step) for step in steps), ...)]


class Program:
    """The source of a function `f`, and the types of its arguments."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.rng = rng = random.Random(seed)
        self.numeric = seed % 2 == 1
        common = rng.choice(DTYPES[:12] if self.numeric else DTYPES)
        uniformity = 0.95 if self.numeric else 0.6
        self.dtypes = [
            common if rng.random() < uniformity else rng.choice(DTYPES) for _ in range(4)
        ]
        rank = rng.choice([1, 1, 2, 2, 3])
        self.ranks = [rank] + [rng.choice([rank, rank, rng.randint(0, rank)]) for _ in range(2)]
        self.ranks = [min(rank, 2)] * 3 if self.numeric else self.ranks
        self.arrays, self.scalars = PARAMETERS[:3], PARAMETERS[3:5]
        self.counters: list[str] = []
        self.statements: list[str] = []
        for _ in range(rng.randint(2, 7)):
            self._grow()
        names = self.arrays + self.scalars
        self.results = [name for name in names[:-1] if rng.random() < 0.6] + self.arrays[-1:]

    @property
    def source(self) -> str:
        # The first line is native work, even if the rest only passes objects on or needs CPython.
        statements = ["checksum = a.size ^ n", *self.statements]
        return self._function(statements, f"({', '.join(self.results)}, checksum)")

    def compile(self) -> Callable[..., Any]:
        return self._define(self.source)

    def arguments(self, call: int) -> tuple[Any, ...]:
        """The first call has regular shapes. Later ones may have empty, unit and long axes."""
        rng = random.Random(f"{self.seed} {call}")
        rank = self.ranks[0]
        lengths = [0, 1, 2, 3, 4, 5, 6, 9, 18, [131, 35, 17][rank - 1]] if call else [4, 6]
        shape = [rng.choice(lengths[-3:] if self.numeric else lengths)] * rank
        if call and not self.numeric and rng.random() < 0.4:
            shape[rng.randrange(rank)] = rng.choice(lengths)
        arrays: list[np.ndarray] = []
        for dtype, own in zip(self.dtypes, self.ranks, strict=False):
            sizes = [1 if call and rng.random() < 0.07 else size for size in shape[rank - own :]]
            if arrays and (dtype, own) == (self.dtypes[0], rank) and rng.random() < 0.25:
                arrays.append(rng.choice([arrays[0], arrays[0][::-1], arrays[0].T]))
            else:
                arrays.append(_array(rng, dtype, sizes))
        number = _values(rng, "float64", 1).item()
        return (*arrays, number, _values(rng, self.dtypes[3], 1)[0], rng.randint(-bool(call), 3))

    @staticmethod
    def _function(statements: list[str], result: str) -> str:
        body = textwrap.indent("\n".join([*statements, f"return {result}"]), "    ")
        return f"def f({', '.join(PARAMETERS)}):\n{body}\n"

    @staticmethod
    def _define(source: str) -> Any:
        namespace = {"np": np}
        exec(source, namespace)
        return namespace["f"]

    def _expand(self, template: str, depth: int) -> str:
        def replace(match: re.Match[str]) -> str:
            symbol = match[0]
            if symbol in RULES:
                rule = self.rng.choice((RULES if depth else LEAVES)[symbol])
                return self._expand(rule, max(depth - (symbol != "E"), 0))
            names = {
                "V": self.arrays,
                "N": self.scalars + self.counters,
                "K": self.counters or ["0", "2"],
                "T": [f"t{len(self.statements)}"],
            }
            return self.rng.choice(names.get(symbol) or CHOICES[symbol[1:-1]])

        # Shifts of Python's own integers are kept short.
        text = re.sub(r"<[a-z]+>|(?<![.'\w])[ASEVWINKTXYZ]\b", replace, template.strip())
        return text.replace("<<", "<< 7 &")

    def _statement(self, nesting: int) -> str:
        simple, headers = STATEMENTS, HEADERS
        if self.numeric:
            simple = NUMERIC_STATEMENTS + LOOP_STATEMENTS * 4 * len(self.counters)
            headers = NUMERIC_HEADERS
        if nesting == 2 or self.rng.random() < (0.55 if self.numeric else 0.75):
            return self._expand(self.rng.choice(simple), self.rng.randint(1, 3 - nesting))
        header = self._expand(self.rng.choice(headers), 1)
        outer = self.counters
        self.counters = outer + re.findall(r"^for ([ij])", header)
        blocks = [header, self._block(nesting + 1)]
        if header.startswith("if") and self.rng.random() < 0.5:
            blocks += ["else:", self._block(nesting + 1)]
        elif header.startswith("for") and self.rng.random() < 0.2:
            blocks.append(self._expand("    if S <cmp> S: break", 1).join(["    ", ""]))
        self.counters = outer
        return "\n".join(blocks)

    def _block(self, nesting: int) -> str:
        statements = [self._statement(nesting) for _ in range(self.rng.randint(1, 2))]
        return textwrap.indent("\n".join(statements), "    ")

    def _grow(self) -> None:
        """Add a statement that works, or now and then one that raises."""
        for _ in range(20):
            statements = [*self.statements, self._statement(0)]
            # Python's own integers could grow without bound in a loop of products.
            if re.search(r"^ +[xsijt]\d* (=.*\*|\*=|<<)|<< 7 &=", statements[-1], re.MULTILINE):
                continue
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                try:
                    found = self._define(self._function(statements, "locals()"))(*self.arguments(0))
                except Exception:
                    if self.rng.random() < 0.01:
                        self.statements = statements
                        return
                    continue
            self.statements = statements
            names = [name for name in found if name not in ("n", "i", "j", "_")]
            arrays = [name for name in names if isinstance(found[name], np.ndarray)]
            self.arrays = arrays or self.arrays
            self.scalars = [name for name in names if name not in arrays] or self.scalars
            return
