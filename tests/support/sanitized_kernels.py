"""A program for the sanitizer. A comment names each finding that a line must have."""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def past_a_view(x_ptr, out_ptr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out_ptr + i, tl.load(x_ptr + i))  # out of bounds


@triton.jit
def into_a_gap(x_ptr, out_ptr, stride):
    rows, columns = tl.arange(0, 4)[:, None], tl.arange(0, 8)[None, :]
    x = tl.load(x_ptr + rows * stride + columns)  # out of bounds
    tl.store(out_ptr, tl.sum(x))


@triton.jit
def far_past_a_storage(out_ptr, index_ptr, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out_ptr + i, 1.0)  # out of bounds
    picked = tl.load(index_ptr + tl.arange(0, 4))
    tl.store(out_ptr + picked, 2.0)  # out of bounds
    tl.atomic_add(out_ptr + picked, 1.0)  # out of bounds


@triton.jit
def through_a_table(table_ptr, x_ptr, pair, out_ptr):
    row = tl.load(table_ptr).to(tl.pointer_type(tl.float32))
    chosen = x_ptr if tl.program_id(0) == 0 else pair[0]
    i = tl.arange(0, 8)
    x = tl.load(chosen + i)  # out of bounds
    tl.store(out_ptr + tl.program_id(0) * 8 + i, x + tl.load(row + i))


@triton.jit
def lost_update(x_ptr, total_ptr):
    total = tl.load(total_ptr) + tl.load(x_ptr + tl.program_id(0))
    tl.store(total_ptr, total)  # race


@triton.jit
def overlapping_tiles(out_ptr):
    rows = tl.program_id(1) * 3 + tl.arange(0, 4)[None, :]
    tl.store(out_ptr + rows + 16 * tl.arange(0, 2)[:, None], tl.program_id(1))  # race


@triton.jit
def shift_in_place(x_ptr, y_ptr):
    i = tl.program_id(0) * 8 + tl.arange(0, 8)
    tl.store(y_ptr + i, tl.load(x_ptr + i) + 1)  # race


@triton.jit
def clear_and_add(out_ptr):
    if tl.program_id(0) == 0:
        tl.store(out_ptr, 0.0)  # race
    tl.atomic_add(out_ptr, 1.0)


@triton.jit
def the_wrong_lock(locks_ptr, total_ptr):
    lock = locks_ptr + tl.program_id(0) % 2
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total_ptr, tl.load(total_ptr) + 1)  # race
    tl.atomic_xchg(lock, 0)


@triton.jit
def locked(lock_ptr, total_ptr, IS_PLAIN: tl.constexpr):
    while tl.atomic_cas(lock_ptr, 0, 1) == 1:
        pass
    pointers = total_ptr + tl.arange(0, 16)
    tl.store(pointers, tl.load(pointers) + 1)
    tl.debug_barrier()
    if IS_PLAIN:
        tl.store(lock_ptr, 0)
    else:
        tl.atomic_xchg(lock_ptr, 0)


@triton.jit
def the_last_one_adds(parts_ptr, count_ptr, out_ptr, PROGRAMS: tl.constexpr):
    tl.store(parts_ptr + tl.program_id(0), tl.program_id(0))
    if tl.atomic_add(count_ptr, 1) == PROGRAMS - 1:
        tl.store(out_ptr, tl.sum(tl.load(parts_ptr + tl.arange(0, PROGRAMS))))
        tl.store(count_ptr, 0)


@triton.jit
def relay(flags_ptr, sums_ptr):
    own, before = tl.program_id(0), 0
    if own > 0:
        while tl.load(flags_ptr + own - 1, volatile=True) == 0:
            pass
        before = tl.load(sums_ptr + own - 1)
    tl.store(sums_ptr + own, before + own)
    tl.store(flags_ptr + own, 1)


@triton.jit
def harmless(x_ptr, y_ptr, same_ptr, count_ptr, stride):
    i = (tl.program_id(0) * 4 + tl.arange(0, 4)) * stride
    tl.store(y_ptr + i, tl.load(x_ptr + i) + 1)
    tl.store(same_ptr + tl.arange(0, 4), tl.arange(0, 4))
    tl.atomic_add(count_ptr, tl.sum(tl.load(same_ptr + tl.arange(0, 4))))


@triton.jit
def copy_tiles(source, target):
    target.store([tl.program_id(0) * 4, 0], source.load([tl.program_id(0) * 4, 0]))


@triton.jit
def sum_of_rows(x_ptr, out_ptr, size):
    total, start = tl.zeros((2, 8), tl.float32), 0
    while start < size:
        i = start + tl.arange(0, 8)
        total += tl.load(x_ptr + i, mask=i < size)[None, :]  # undefined
        start += 8
    tl.store(out_ptr + tl.arange(0, 2), tl.sum(total, 1))


@triton.jit
def products(x_ptr, out_ptr, size):
    i, j = tl.arange(0, 16)[:, None], tl.arange(0, 16)[None, :]
    rows = tl.load(x_ptr + i * 16 + j, mask=i < size)
    tl.store(out_ptr + i * 16 + j, tl.dot(rows, tl.trans(rows)), mask=(i < size) & (j < size))
    for _ in range(size):
        columns = tl.load(x_ptr + i * 16 + j, mask=j < size)  # undefined
        if size > 1:
            rows = tl.dot(columns, tl.load(x_ptr + i * 16 + j))
    tl.store(out_ptr + i * 16 + j, rows, mask=i < size)


@triton.jit
def tails_are_dropped(x_ptr, index_ptr, out_ptr, size):
    i = tl.arange(0, 16)
    index = tl.load(index_ptr + i, mask=i < size)
    x = tl.load(x_ptr + index, mask=(i < size) & (index >= 0), other=0)
    y = tl.load(x_ptr + i, mask=i < size)
    tl.store(out_ptr + i, tl.cumsum(y) + tl.sum(x + tl.where(i < size, y, 0)), mask=i < size)


@triton.jit
def softmax(x_ptr, out_ptr):
    x = tl.load(x_ptr + tl.arange(0, 4))
    powers = tl.exp(x)  # infinity
    tl.store(out_ptr + tl.arange(0, 4), powers / tl.sum(powers))


@triton.jit
def logarithms(x_ptr, out_ptr):
    x = tl.load(x_ptr + tl.arange(0, 4))
    safe = tl.where(x > 0, tl.log(x), 0) + tl.sigmoid(-x) + tl.exp(x - float("inf"))
    root = tl.sqrt(x)  # nan
    tl.store(out_ptr + tl.arange(0, 4), (safe + root).to(tl.bfloat16))


def zeros(*shape):
    return torch.zeros(shape, dtype=torch.int32)


def leave_tensors():
    past_a_view[(4,)](torch.ones(128), torch.zeros(256)[:104], BLOCK=32)
    into_a_gap[(1,)](torch.ones(4, 10)[:, :7], torch.zeros(1), 10)
    out = torch.zeros(8)
    far_past_a_storage[(1,)](out, torch.tensor([1, -(2**30), 2**30, 5]), BLOCK=1 << 20)
    assert out.tolist() == [1, 3, 1, 1, 1, 3, 1, 1]
    row, x = torch.ones(8), torch.ones(20)
    through_a_table[(2,)](torch.tensor([row.data_ptr()]), x[:8], (x[8:14],), torch.zeros(16))


def race():
    lost_update[(4,)](torch.ones(4), torch.zeros(1))
    overlapping_tiles[(1, 2)](zeros(32))
    x = torch.randn(17)
    shift_in_place[(2,)](x[1:], x[:-1])
    clear_and_add[(3,)](torch.ones(1))
    the_wrong_lock[(8,)](zeros(2), zeros(1))


def cooperate():
    for is_plain in False, True:
        locked[(500,)](zeros(1), total := zeros(16), is_plain)
        assert (total == 500).all()
    the_last_one_adds[(256,)](zeros(256), zeros(1), total := zeros(1), 256)
    relay[(256,)](zeros(256), sums := zeros(256))
    assert total.item() == sums[-1].item() == 255 * 128
    x = torch.randn(32)
    harmless[(4,)](x[::2], x[1::2], zeros(4), total := zeros(1), 2)
    assert torch.equal(x[1::2], x[::2] + 1) and total.item() == 24
    source, target = torch.randn(10, 16)[:, :12], torch.zeros(10, 16)[:, :12]
    copy_tiles[(3,)](*(TensorDescriptor.from_tensor(each, [4, 16]) for each in (source, target)))
    assert torch.equal(source, target)


def use_faulty_values():
    sum_of_rows[(1,)](torch.ones(13), torch.zeros(2), 13)
    products[(1,)](torch.ones(16, 16), torch.zeros(16, 16), 9)
    tails_are_dropped[(1,)](torch.ones(9), torch.arange(9), torch.zeros(9), 9)
    x = torch.tensor([1.0, 200.0, -1.0, 0.0])
    softmax[(1,)](x, torch.zeros(4))
    logarithms[(1,)](x, torch.zeros(4, dtype=torch.bfloat16))


if __name__ == "__main__":
    for step in 2 * (leave_tensors, race, cooperate, use_faulty_values):
        step()
