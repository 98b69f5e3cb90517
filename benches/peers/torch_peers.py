"""The peers that PyTorch provides.

Each line of standard input requests one: its name, an element type, a seed, an offset and its
sizes. The response is a line with the median milliseconds and the digest of the result. The inputs
and the digest are those of the benchmark.
"""

import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

CLASSES = 1021
# Inputs and digests are computed in chunks, since their temporaries are several times as large.
CHUNK_LEN = CLASSES << 14
# PyTorch lacks most operations on unsigned types, so these are read as signed on both sides.
INTEGERS = {"u8": torch.uint8, "u16": torch.int16, "i32": torch.int32, "u64": torch.int64}
FLOATS = {"f32": torch.float32, "f64": torch.float64}


def to_signed(word: int) -> int:
    return (word + 2**63) % 2**64 - 2**63


def shift_logical(words: Tensor, bits: int) -> Tensor:
    return (words >> bits) & (2 ** (64 - bits) - 1)


def random_bits(seed: int, start: int, end: int) -> Tensor:
    z = (torch.arange(start, end, device="cuda") + to_signed(seed << 40)) * to_signed(
        0x9E3779B97F4A7C15
    )
    z = (z ^ shift_logical(z, 30)) * to_signed(0xBF58476D1CE4E5B9)
    z = (z ^ shift_logical(z, 27)) * to_signed(0x94D049BB133111EB)
    return z ^ shift_logical(z, 31)


@dataclass
class Inputs:
    element: str
    seed: int
    offset: int

    def generate(self, stream: int, count: int, convert: Callable[[Tensor], Tensor]) -> Tensor:
        empty = convert(random_bits(0, 0, 0))
        values = empty.new_empty((self.offset + count, *empty.shape[1:]))[self.offset :]
        for start in range(0, count, CHUNK_LEN):
            end = min(count, start + CHUNK_LEN)
            values[start:end] = convert(random_bits(self.seed + stream, start, end))
        return values

    def as_element(self, bits: Tensor) -> Tensor:
        if self.element in FLOATS:
            return shift_logical(bits, 40).to(FLOATS[self.element]) / 2**24
        if self.element in INTEGERS:
            return bits.to(INTEGERS[self.element])
        return torch.stack([(bits >> n).to(torch.int32) for n in (0, 16, 32)], 1)

    def generate_random(self, stream: int, *shape: int) -> Tensor:
        values = self.generate(stream, torch.Size(shape).numel(), self.as_element)
        return values.view(*shape, *values.shape[1:])

    def indices(self, stream: int, count: int, limit: int) -> Tensor:
        return self.generate(stream, count, lambda bits: (shift_logical(bits, 33) * limit) >> 31)


@dataclass
class Peer:
    run: Callable[[], Tensor]
    reset: Callable[[], object] = lambda: None


def saxpy(inputs: Inputs, n: int) -> Peer:
    x, y = inputs.generate_random(0, n), inputs.generate_random(1, n)
    return Peer(lambda: y.add_(x, alpha=1.5))


def roll(inputs: Inputs, width: int, height: int, amount: int) -> Peer:
    matrix = inputs.generate_random(0, height, width)
    return Peer(lambda: torch.roll(matrix, amount, 1))


def product_sum(inputs: Inputs, width: int, height: int, axis: int, compiles: int) -> Peer:
    a, b = inputs.generate_random(0, height, width), inputs.generate_random(1, height, width)

    def eager(a: Tensor, b: Tensor) -> Tensor:
        return (a * b).sum(axis, dtype=a.dtype)

    torch.compiler.reset()
    function = torch.compile(eager, dynamic=False) if compiles else eager
    return Peer(lambda: function(a, b))


def scatter_into(
    out: Tensor, indices: Tensor, values: Tensor, operator: int, reproducible: int
) -> Peer:
    torch.use_deterministic_algorithms(bool(reproducible))
    if values.dim() > 1:
        # In parts, to bound the memory that the deterministic form takes.
        parts = list(zip(indices.split(1 << 28), values.split(1 << 28), strict=True))
        return Peer(lambda: [out.index_add_(0, *part) for part in parts][-1], out.zero_)
    if reproducible:
        return Peer(lambda: out.scatter_add_(0, indices, values), out.zero_)
    return Peer(
        lambda: out.scatter_reduce_(0, indices, values, ("sum", "amax")[operator]), out.zero_
    )


def scatter(inputs: Inputs, n: int, bins: int, operator: int, reproducible: int) -> Peer:
    values, indices = inputs.generate_random(0, n), inputs.indices(1, n, bins)
    return scatter_into(
        values.new_zeros(bins, *values.shape[1:]), indices, values, operator, reproducible
    )


def scatter_f16(inputs: Inputs, n: int, bins: int) -> Peer:
    values, indices = inputs.generate_random(0, n).half(), inputs.indices(1, n, bins)
    return scatter_into(values.new_zeros(bins), indices, values, 0, 0)


def ordered_quads(inputs: Inputs, n: int, width: int, height: int) -> Peer:
    first = inputs.indices(3, n, height - 1).mul_(width).add_(inputs.indices(1, n, width - 1))
    cells = (first[:, None] + first.new_tensor([0, 1, width, width + 1])).view(-1)
    values = inputs.generate_random(4, 4 * n)
    return scatter_into(values.new_zeros(width * height, *values.shape[1:]), cells, values, 0, 1)


def transpose(inputs: Inputs, width: int, height: int) -> Peer:
    matrix = inputs.generate_random(0, height, width)
    return Peer(lambda: matrix.transpose(0, 1).contiguous())


def gemv(inputs: Inputs, width: int, height: int, is_column_major: int) -> Peer:
    matrix = (
        inputs.generate_random(0, width, height).transpose(0, 1)
        if is_column_major
        else inputs.generate_random(0, height, width)
    )
    vector = inputs.generate_random(1, width)
    if inputs.element in FLOATS:
        return Peer(lambda: matrix @ vector)
    return Peer(lambda: (matrix * vector).sum(1, dtype=matrix.dtype))


def gemm(inputs: Inputs, side: int, columns: int) -> Peer:
    a, b = inputs.generate_random(0, side, side), inputs.generate_random(1, side, columns)
    return Peer(lambda: a @ b)


PEERS: dict[str, Callable[..., Peer]] = {
    peer.__name__: peer
    for peer in (
        saxpy,
        roll,
        product_sum,
        scatter,
        scatter_f16,
        ordered_quads,
        transpose,
        gemv,
        gemm,
    )
}


def compute_digest(result: Tensor, element: str) -> list[float]:
    """Sums the elements by their index modulo a prime. An integer counts its lowest 16 bits."""
    sums = torch.zeros(CLASSES, dtype=torch.float64, device="cuda")
    for part in result.reshape(-1, 1 if element in FLOATS | INTEGERS else 3).split(CHUNK_LEN):
        weights = (part if element in FLOATS else part.int() & 0xFFFF).double().sum(1)
        padded = torch.nn.functional.pad(weights, (0, -len(weights) % CLASSES))
        sums += padded.view(-1, CLASSES).sum(0)
    return [float(total) for total in sums.tolist()]


def measure_milliseconds(peer: Peer) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    peer.reset()
    torch.cuda.synchronize()
    start.record()
    peer.run()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end))


def handle_request(request: str) -> list[float]:
    name, element, *numbers = request.split()
    seed, offset, *sizes = map(int, numbers)
    torch.use_deterministic_algorithms(False)
    peer = PEERS[name](Inputs(element, seed, offset), *sizes)
    sums = compute_digest(peer.run(), element)
    first = measure_milliseconds(peer)
    repeats = 501 if first < 0.02 else 101 if first < 0.2 else 11 if first < 10 else 3
    return [statistics.median(measure_milliseconds(peer) for _ in range(repeats)), *sums]


def main() -> None:
    torch.backends.cuda.matmul.allow_tf32 = False
    for request in sys.stdin:
        numbers = handle_request(request)
        torch.cuda.empty_cache()
        print(*numbers, flush=True)


if __name__ == "__main__":
    main()
