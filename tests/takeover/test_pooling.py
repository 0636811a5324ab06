"""Under `enable`, pooling has stock's bits."""

import pytest
import torch
import torch.nn.functional as F
from support import assert_same_bits, every_dtype, values

import torch_act

pytestmark = pytest.mark.usefixtures("disabled_afterwards")
every_layout = pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)


def stock_and_ours(name, *arguments, **keywords):
    torch_act.disable()
    stock = getattr(F, name)(*arguments, **keywords)
    torch_act.enable(keep_memory=False)
    torch_act.stats(reset=True)
    ours = getattr(F, name)(*arguments, **keywords)
    assert torch_act.stats().taken == {name: 1}
    assert ours.stride() == stock.stride()
    return stock, ours


@every_layout
@every_dtype
@pytest.mark.parametrize("ceil_mode", [False, True])
def test_windows_of_every_size(layout, dtype, ceil_mode):
    for size in range(1, 36):
        x = values(2, 16 + size, 9, size + 12, dtype=dtype).contiguous(memory_format=layout)
        window = {"kernel_size": (1 + size % 4, size), "stride": (1 + size % 2, 1 + size % 3), "ceil_mode": ceil_mode}
        window["padding"] = size % 4 // 2, size // 2 * (size % 2)
        assert_same_bits(*stock_and_ours("max_pool2d", x, **window))
        for divisor in ({}, {"count_include_pad": False}, {"divisor_override": 7}):
            stock, ours = stock_and_ours("avg_pool2d", x, **window, **divisor)
            # In 16 bits the truth is stock's float32 result.
            if dtype != torch.float32:
                stock = stock_and_ours("avg_pool2d", x.float(), **window, **divisor)[0].to(dtype)
            assert_same_bits(ours, stock)


@every_layout
@pytest.mark.parametrize("dilation", [1, 2])
def test_a_maximum_keeps_stocks_zero_and_stocks_nan(layout, dilation):
    nans = torch.tensor([0x7FC00001, 0x7FC00002, -1], dtype=torch.int32).view(torch.float32)
    choices = torch.cat([torch.tensor([0.0, -0.0, -1, -torch.inf]).repeat(9), nans, torch.tensor([torch.inf])])
    x = choices[torch.randint(len(choices), (2, 37, 11, 13))].contiguous(memory_format=layout)
    stock, ours = stock_and_ours("max_pool2d", x, 3, 2, 1, dilation)
    assert torch.equal(ours.view(torch.int32), stock.view(torch.int32))


@every_layout
@pytest.mark.parametrize("name", ["max_pool2d", "avg_pool2d"])
def test_on_threads_and_views(layout, name):
    torch.set_num_threads(3)
    x = values(3, 50, 40, 90).contiguous(memory_format=layout)
    for view in (x, x[:, 5:, ::2], x[0], x.transpose(2, 3)):
        assert_same_bits(*stock_and_ours(name, view, 3, 2, 1))


def test_indices_and_training_are_left():
    x = values(1, 32, 8, 8)
    torch_act.enable(training=True)
    torch_act.stats(reset=True)
    F.max_pool2d(x, 2, return_indices=True)
    F.avg_pool2d(F.max_pool2d(x.requires_grad_(), 2), 2).sum().backward()
    assert not torch_act.stats().taken
