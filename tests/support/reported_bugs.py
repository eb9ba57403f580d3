"""Faults that were reported in other projects, each rebuilt in a small kernel of our own.

A case runs the faulty version when called with False, and with True the corrected one, whose
result it compares with PyTorch's. The line that a finding should name ends in a `fault` comment.
The kernels share the mistake with the report that they cite, and nothing else.

No faulty version leaves a storage: the tensors that are overrun lie inside larger allocations.
"""

import torch
import triton
import triton.language as tl
from torch.testing import assert_close

CASES = {}
MARGIN = 256


def case(kind, report, argument=None):
    """Register a case with the kind of its finding and the kernel argument that it concerns."""

    def register(function):
        function.report = report
        CASES[function.__name__] = (function, kind, argument)
        return function

    return register


def inside(tensor):
    """A contiguous copy of the tensor, with MARGIN zeros of the same storage on either side."""
    storage = torch.zeros(tensor.numel() + 2 * MARGIN, dtype=tensor.dtype)
    return storage[MARGIN:-MARGIN].view(tensor.shape).copy_(tensor)


def values(*shape):
    """Distinct numbers between 1 and 2 in no particular order, the same on every call."""
    count = torch.Size(shape).numel()
    order = torch.randperm(count, generator=torch.Generator().manual_seed(count))
    return inside((1 + (order + 0.5) / count).view(shape))


def zeros(*shape):
    return inside(torch.zeros(shape))


def integers(data):
    return inside(torch.tensor(data, dtype=torch.int32))


# Out of bounds


@triton.jit
def _outer_product(a_ptr, b_ptr, out_ptr, m, FIXED: tl.constexpr):
    rows = tl.program_id(0) * 4 + tl.arange(0, 4)[:, None]
    columns = tl.arange(0, 8)[None, :]
    tile = tl.load(a_ptr + rows % m) * tl.load(b_ptr + columns)
    mask = rows < m if FIXED else None
    tl.store(out_ptr + rows * 8 + columns, tile, mask=mask)  # fault


@case("out of bounds", "Dao-AILab/flash-attention#2822", argument="out_ptr")
def tail_is_stored_without_a_mask(fixed):
    """The loads wrap around and need no mask, but the last tile is stored whole."""
    a, b, out = values(6), values(8), zeros(6, 8)
    _outer_product[(2,)](a, b, out, 6, fixed)
    if fixed:
        assert_close(out, torch.outer(a, b))


@triton.jit
def _paged_sum(cache_ptr, table_ptr, out_ptr, length, FIXED: tl.constexpr):
    total = tl.zeros([8], tl.float32)
    for start in range(0, length, 8):
        tokens = start + tl.arange(0, 8)
        live = tokens < length
        pages = tl.load(table_ptr + tokens // 2, mask=live | (not FIXED), other=0)  # fault
        total += tl.load(cache_ptr + pages * 2 + tokens % 2, mask=live, other=0.0)
    tl.store(out_ptr, tl.sum(total))


@case("out of bounds", "vllm-project/vllm#56862", argument="table_ptr")
def page_table_is_read_past_its_end(fixed):
    """The unused lanes of the last tile look up pages that the table does not have."""
    cache, table, out = values(8, 2), integers([3, 0, 6, 2, 5]), zeros(1)
    _paged_sum[(1,)](cache, table, out, 9, fixed)
    if fixed:
        assert_close(out[0], cache[table].flatten()[:9].sum())


@triton.jit
def _token_probability(probs_ptr, tokens_ptr, out_ptr, vocabulary, FIXED: tl.constexpr):
    row = tl.program_id(0)
    token = tl.load(tokens_ptr + row)
    real = token >= 0 if FIXED else True
    probability = tl.load(probs_ptr + row * vocabulary + token, mask=real, other=0.0)  # fault
    tl.store(out_ptr + row, probability)


@case("out of bounds", "vllm-project/vllm-ascend#8531", argument="probs_ptr")
def padding_token_is_used_as_an_index(fixed):
    """A draft token of -1 stands for padding, yet it is added to the address of its row."""
    probs, tokens, out = values(3, 5), integers([-1, 4, 2]), zeros(3)
    _token_probability[(3,)](probs, tokens, out, 5, fixed)
    if fixed:
        assert_close(out, probs[torch.arange(3), tokens] * (tokens >= 0))


@triton.jit
def _lengths_from_ends(ends_ptr, out_ptr, n, FIXED: tl.constexpr):
    i = tl.arange(0, 8)
    live = i < n
    has_previous = live & (i > 0) if FIXED else live
    previous = tl.load(ends_ptr + i - 1, mask=has_previous, other=0)  # fault
    starts = tl.where(i > 0, previous, 0)
    tl.store(out_ptr + i, tl.load(ends_ptr + i, mask=live, other=0) - starts, mask=live)


@case("out of bounds", "vllm-project/vllm-ascend#16275", argument="ends_ptr")
def where_does_not_guard_a_load(fixed):
    """The offset before the first sequence's is discarded by tl.where, after it has been read."""
    ends, out = integers([2, 5, 6, 10, 13]), integers([0] * 5)
    _lengths_from_ends[(1,)](ends, out, 5, fixed)
    if fixed:
        assert_close(out, ends.diff(prepend=ends.new_zeros(1)))


@triton.jit
def _causal_row_sums(scales_ptr, out_ptr, length, FIXED: tl.constexpr):
    local = tl.arange(0, 4)
    rows = tl.program_id(0) * 4 + local
    mask = local[:, None] >= local[None, :]
    if FIXED:
        mask &= rows[:, None] < length
    scales = tl.load(scales_ptr + rows[:, None] * 4 + local[None, :], mask=mask, other=0.0)  # fault
    tl.store(out_ptr + rows, tl.sum(scales, axis=1), mask=rows < length)


@case("out of bounds", "fla-org/flash-linear-attention#1142", argument="scales_ptr")
def causal_mask_does_not_bound_the_rows(fixed):
    """A load has the causal mask alone, which lets through the rows after the sequence's end."""
    scales, out = values(6, 4), zeros(6)
    _causal_row_sums[(2,)](scales, out, 6, fixed)
    if fixed:
        assert_close(out, torch.cat([chunk.tril().sum(1) for chunk in scales.split(4)]))


@triton.jit
def _scale_rows(x_ptr, grad_ptr):
    row = tl.program_id(0)
    factor = tl.load(grad_ptr + row)  # fault
    pointers = x_ptr + row * 8 + tl.arange(0, 8)
    tl.store(pointers, tl.load(pointers) * factor)


@case("out of bounds", "ROCm/TransformerEngine#623", argument="grad_ptr")
def expanded_gradient_is_read_as_dense(fixed):
    """The gradient of a sum is one element with stride 0, and the kernel reads one for each row."""
    x, grad = values(4, 8), values(1).expand(4)
    expected = x * grad[:, None]
    _scale_rows[(4,)](x, grad.contiguous() if fixed else grad)
    if fixed:
        assert_close(x, expected)


@triton.jit
def _activation_backward(y_ptr, dy_ptr, out_ptr, dy_stride, FIXED: tl.constexpr):
    row = tl.program_id(0)
    columns = tl.arange(0, 4)
    y_stride = 4 if FIXED else dy_stride
    y = tl.load(y_ptr + row * y_stride + columns)  # fault
    dy = tl.load(dy_ptr + row * dy_stride + columns)
    tl.store(out_ptr + row * 4 + columns, dy * tl.sigmoid(y))


@case("out of bounds", "fla-org/flash-linear-attention#1138", argument="y_ptr")
def stride_of_another_tensor_is_used(fixed):
    """A dense tensor is addressed with the row stride of a gradient cut from a wider one."""
    y, dy, out = values(3, 4), values(3, 12)[:, 4:8], zeros(3, 4)
    _activation_backward[(3,)](y, dy, out, dy.stride(0), fixed)
    if fixed:
        assert_close(out, dy * y.sigmoid())


@triton.jit
def _head_scores(q_ptr, k_ptr, out_ptr, group, FIXED: tl.constexpr):
    head = tl.program_id(0)
    features = tl.arange(0, 8)
    key_head = head // group if FIXED else head
    q = tl.load(q_ptr + head * 8 + features)
    k = tl.load(k_ptr + key_head * 8 + features)  # fault
    tl.store(out_ptr + head, tl.sum(q * k))


@case("out of bounds", "LMCache/LMCache#3092", argument="k_ptr")
def keys_are_indexed_by_the_query_head(fixed):
    """Grouped-query attention has fewer key heads than the query heads that index them here."""
    q, k, out = values(6, 8), values(2, 8), zeros(6)
    _head_scores[(6,)](q, k, out, 3, fixed)
    if fixed:
        assert_close(out, (q * k.repeat_interleave(3, dim=0)).sum(1))


@triton.jit
def _dequantized_sums(weights_ptr, scales_ptr, out_ptr, depth, FIXED: tl.constexpr):
    columns = tl.arange(0, 8)
    total = tl.zeros([8], tl.float32)
    for start in range(0, depth, 4):
        k = start + tl.arange(0, 4)[:, None]
        scales = tl.load(scales_ptr + k, mask=k < depth, other=0.0)
        mask = (k < depth) | (not FIXED)
        weights = tl.load(weights_ptr + k * 8 + columns[None, :], mask=mask, other=0)  # fault
        total += tl.sum(weights.to(tl.float32) * scales, axis=0)
    tl.store(out_ptr + columns, total)


@case("out of bounds", "vllm-project/vllm#52576", argument="weights_ptr")
def last_step_of_a_reduction_overruns_the_weights(fixed):
    """Only the scales are masked along K, so the result is right although the read is not."""
    weights, scales, out = inside((values(6, 8) * 50).to(torch.int8)), values(6), zeros(8)
    _dequantized_sums[(1,)](weights, scales, out, 6, fixed)
    if fixed:
        assert_close(out, scales @ weights.float())


@triton.jit
def _copy_into(x_ptr, out_ptr, n, out_stride, FIXED: tl.constexpr):
    i = tl.arange(0, 8)
    x = tl.load(x_ptr + i, mask=i < n, other=0.0)
    offsets = i * out_stride if FIXED else i
    tl.store(out_ptr + offsets, x, mask=i < n)  # fault


@case("out of bounds", "flagos-ai/FlagGems#5939", argument="out_ptr")
def strided_output_is_written_as_dense(fixed):
    """The output is every second element of a buffer, and the stores land in its gaps as well."""
    x, out = values(6), zeros(12)[::2]
    _copy_into[(1,)](x, out, 6, out.stride(0), fixed)
    if fixed:
        assert_close(out, x)


@triton.jit
def _total_lengths(prefix_ptr, added_ptr, out_ptr):
    request = tl.program_id(0)
    prefix = tl.load(prefix_ptr + request)  # fault
    added = tl.load(added_ptr + request)
    tl.store(out_ptr + request, prefix + added)


@case("out of bounds", "sgl-project/sglang#4100", argument="prefix_ptr")
def grid_is_larger_than_the_metadata(fixed):
    """One program runs for each request, but the prefix lengths are those of a smaller batch."""
    prefix = integers([7, 3, 9, 4] if fixed else [7, 3])
    added, out = integers([1, 2, 3, 4]), integers([0] * 4)
    _total_lengths[(4,)](prefix, added, out)
    if fixed:
        assert_close(out, prefix + added)


@triton.jit
def _pad_image(x_ptr, out_ptr, size, FIXED: tl.constexpr):
    i = tl.arange(0, 8)
    rows, columns = i[:, None] - 1, i[None, :] - 1
    valid = (rows >= 0) & (rows < size) & (columns >= 0) & (columns < size)
    x = tl.load(x_ptr + rows * size + columns, mask=valid | (not FIXED), other=0.0)  # fault
    tl.store(out_ptr + i[:, None] * 8 + i[None, :], tl.where(valid, x, 0.0))


@case("out of bounds", "tinygrad/tinygrad#512", argument="x_ptr")
def zero_padding_is_read_from_memory(fixed):
    """The border around an image is loaded like its interior and only then replaced by zeros."""
    x, out = values(6, 6), zeros(8, 8)
    _pad_image[(1,)](x, out, 6, fixed)
    if fixed:
        assert_close(out, torch.nn.functional.pad(x, (1, 1, 1, 1)))


# Races


@triton.jit
def _weighted_values(p_ptr, v_ptr, out_ptr, width, FIXED: tl.constexpr):
    tokens = tl.arange(0, 4)[:, None]
    local = tl.arange(0, 8)
    columns = tl.program_id(0) * 8 + local
    v = tl.load(v_ptr + tokens * width + columns[None, :])
    result = tl.sum(tl.load(p_ptr + tokens) * v, axis=0)
    tl.store(out_ptr + (columns if FIXED else local), result)  # fault


@case("race", "fla-org/flash-linear-attention#1028", argument="out_ptr")
def every_tile_is_stored_at_offset_zero(fixed):
    """The programs load different tiles of the values and all store to the first of the output."""
    p, v, out = values(4), values(4, 16), zeros(16)
    _weighted_values[(2,)](p, v, out, 16, fixed)
    if fixed:
        assert_close(out, p @ v)


@triton.jit
def _select_state(states_ptr, accepted_ptr, reset_ptr, out_ptr, FIXED: tl.constexpr):
    layer = tl.program_id(0)
    accepted = tl.load(accepted_ptr)
    tl.store(out_ptr + layer, tl.load(states_ptr + layer * 4 + accepted - 1))
    if layer == 0:
        tl.store(reset_ptr if FIXED else accepted_ptr, 1)  # fault


@case("race", "vllm-project/vllm#50432", argument="accepted_ptr")
def counter_is_reset_while_others_read_it(fixed):
    """The first layer's program resets the count of accepted tokens, which every layer needs."""
    states, accepted, reset, out = values(3, 4), integers([3]), integers([0]), zeros(3)
    _select_state[(3,)](states, accepted, reset, out, fixed)
    if fixed:
        assert_close(out, states[:, 2])
        assert reset.item() == 1


@triton.jit
def _transpose(x_ptr, out_ptr, FIXED: tl.constexpr):
    row = tl.program_id(0)
    columns = tl.arange(0, 4)
    x = tl.load(x_ptr + columns * 4 + row)
    tl.store((out_ptr if FIXED else x_ptr) + row * 4 + columns, x)  # fault


@case("race", "pytorch/pytorch#198280", argument="x_ptr")
def transpose_is_done_in_place(fixed):
    """With the temporary fused away, a program overwrites elements that others have to read."""
    x, out = values(4, 4), zeros(4, 4)
    _transpose[(4,)](x, out, fixed)
    if fixed:
        assert_close(out, x.T)


@triton.jit
def _fill_pages(keys_ptr, table_ptr, cache_ptr):
    block = tl.program_id(0)
    slots = tl.arange(0, 8)
    page = tl.load(table_ptr + block)
    keys = tl.load(keys_ptr + block * 8 + slots)
    tl.store(cache_ptr + page * 8 + slots, keys)  # fault


@case("race", "thunlp/TritonBench#15", argument="cache_ptr")
def all_blocks_share_one_page(fixed):
    """A page table that was left at zero sends the keys of every block to the same page."""
    keys, cache = values(3, 8), zeros(4, 8)
    table = integers([2, 0, 3] if fixed else [0, 0, 0])
    _fill_pages[(3,)](keys, table, cache)
    if fixed:
        assert_close(cache[table], keys)


@triton.jit
def _scale_heads(q_ptr, factors_ptr, heads, FIXED: tl.constexpr):
    token = tl.program_id(0)
    local = tl.arange(0, 4)[:, None]
    head = tl.program_id(1) * 4 + local
    mask = (head if FIXED else local) < heads
    pointers = q_ptr + (token * heads + head) * 2 + tl.arange(0, 2)[None, :]
    q = tl.load(pointers, mask=mask, other=0.0)
    tl.store(pointers, q * tl.load(factors_ptr + token), mask=mask)  # fault


@case("race", "NVIDIA/Megatron-LM#6890", argument="q_ptr")
def last_block_of_heads_reaches_the_next_token(fixed):
    """The mask bounds a head's index within its block, so the next token's heads change too."""
    # The third token is not launched: it keeps the second one's overrun inside the tensor.
    q, factors = values(3, 6, 2), values(2)
    expected = q[:2] * factors[:, None, None]
    _scale_heads[(2, 2)](q, factors, 6, fixed)
    if fixed:
        assert_close(q[:2], expected)


# Undefined values


@triton.jit
def _log_softmax_backward(y_ptr, dy_ptr, out_ptr, n, FIXED: tl.constexpr):
    i = tl.arange(0, 8)
    y = tl.load(y_ptr + i, mask=i < n, other=0.0)
    dy = tl.load(dy_ptr + i, mask=i < n, other=0.0 if FIXED else None)  # fault
    tl.store(out_ptr + i, dy - tl.exp(y) * tl.sum(dy), mask=i < n)


@case("undefined", "flagos-ai/FlagGems#3716")
def masked_lanes_enter_a_sum(fixed):
    """The store is masked like the load, but a sum has spread the masked lanes over the others."""
    y, dy, out = values(5).log_softmax(0), values(5), zeros(5)
    _log_softmax_backward[(1,)](y, dy, out, 5, fixed)
    if fixed:
        assert_close(out, dy - y.exp() * dy.sum())


@triton.jit
def _scaled_matmul(a_ptr, b_ptr, scales_ptr, out_ptr, depth, FIXED: tl.constexpr):
    i = tl.arange(0, 16)
    rows, columns = i[:, None], i[None, :]
    a = tl.load(a_ptr + rows * depth + columns, mask=columns < depth, other=0.0)
    b = tl.load(b_ptr + rows * 16 + columns, mask=rows < depth, other=0.0)
    scales = tl.load(scales_ptr + rows, mask=rows < depth, other=0.0 if FIXED else None)  # fault
    tl.store(out_ptr + rows * 16 + columns, tl.dot(a, b * scales, input_precision="ieee"))


@case("undefined", "triton-lang/triton#9911")
def masked_scales_enter_a_dot(fixed):
    """The operands are padded with zeros but their scales are not, and zero times NaN is NaN."""
    a, b, scales, out = values(16, 10), values(10, 16), values(10), zeros(16, 16)
    _scaled_matmul[(1,)](a, b, scales, out, 10, fixed)
    if fixed:
        assert_close(out, a @ (b * scales[:, None]))


@triton.jit
def _filtered_copy(cache_ptr, keep_ptr, out_ptr, FIXED: tl.constexpr):
    i = tl.arange(0, 8)
    keep = tl.load(keep_ptr + i) != 0
    kept = tl.load(cache_ptr + i, mask=keep, other=0.0 if FIXED else None)  # fault
    tl.store(out_ptr + i, kept)


@case("undefined", "triton-lang/triton-ascend#714")
def masked_lanes_are_taken_for_zeros(fixed):
    """The load's mask serves as a filter, and what it leaves out is stored with the rest."""
    cache, keep, out = values(8), integers([1, 0, 1, 1, 0, 0, 1, 0]), zeros(8)
    _filtered_copy[(1,)](cache, keep, out, fixed)
    if fixed:
        assert_close(out, cache * keep)


# NaN and infinity


@triton.jit
def _soft_cap(scores_ptr, out_ptr, cap, FIXED: tl.constexpr):
    i = tl.arange(0, 4)
    x = tl.load(scores_ptr + i) / cap
    grown = tl.exp(2 * x)  # fault
    tanh = 1 - 2 / (grown + 1) if FIXED else (grown - 1) / (grown + 1)
    tl.store(out_ptr + i, cap * tanh)


@case("infinity", "vllm-project/vllm#56579")
def tanh_from_exponentials_overflows(fixed):
    """For a large score both sides of the quotient that stands for tanh are infinite."""
    scores, out = torch.tensor([20.0, -70.0, 300.0, 6000.0]), zeros(4)
    _soft_cap[(1,)](scores, out, 50.0, fixed)
    if fixed:
        assert_close(out, 50 * (scores / 50).tanh())


@triton.jit
def _window_logsumexp(scores_ptr, out_ptr, length, window, FIXED: tl.constexpr):
    outside = -1e4 if FIXED else float("-inf")
    top, total = -1e4, 0.0
    for start in range(0, length, 4):
        keys = start + tl.arange(0, 4)
        scores = tl.where(keys >= length - window, tl.load(scores_ptr + keys), outside)
        block_top = tl.max(scores)
        weights = tl.exp(scores - block_top)  # fault
        new_top = tl.maximum(top, block_top)
        total = total * tl.exp(top - new_top) + tl.sum(weights) * tl.exp(block_top - new_top)
        top = new_top
    tl.store(out_ptr, top + tl.log(total))


@case("nan", "vllm-project/vllm#4405")
def block_lies_wholly_outside_the_window(fixed):
    """All scores of a block are minus infinity, and so is the maximum that is taken from them."""
    scores, out = values(12), zeros(1)
    _window_logsumexp[(1,)](scores, out, 12, 6, fixed)
    if fixed:
        assert_close(out[0], scores[-6:].logsumexp(0))
