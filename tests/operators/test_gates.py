import pickle

import pytest
import torch
import torch.nn.functional as F
import torchscript
from expecttest import assert_expected_inline
from hypothesis import given
from hypothesis import strategies as st
from reference import Case
from support import FLOAT_DTYPES, act, assert_same_bits, error_of, operators_run_by, stock, values
from views import shapes, strided_views

import torch_act.functional as A
from torch_act import nn

GATES = [
    ("swiglu", Case("silu"), nn.SwiGLU),
    ("geglu", Case("gelu"), nn.GEGLU),
    ("geglu", Case("gelu", ("tanh",)), nn.GEGLU),
    ("reglu", Case("relu"), nn.ReGLU),
]
every_gate = pytest.mark.parametrize(("name", "case", "layer"), GATES, ids=[str(case) for _, case, _ in GATES])


@given(data=st.data(), shape=shapes, dtype=st.sampled_from(FLOAT_DTYPES), chosen=st.sampled_from(GATES))
def test_is_the_float32_product_rounded_once(isa, data, shape, dtype, chosen):
    name, case, _ = chosen
    sizes = st.sampled_from([shape, shape, shape[1:], [1 if dim % 2 else size for dim, size in enumerate(shape)]])
    gate, up = (data.draw(strided_views(data.draw(sizes), dtype))[1] for _ in range(2))
    assert_same_bits(getattr(A, name)(gate, up, *case.parameters), (case(gate.float()) * up.float()).to(dtype))


@pytest.mark.parametrize("dim", [0, 1, -1])
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_glu(dim, memory_format, isa):
    x = values(2, 6, 5, 80).contiguous(memory_format=memory_format)
    a, b = x.chunk(2, dim)
    assert_same_bits(A.glu(x, dim), a * act.sigmoid(b))
    assert A.glu(x, dim).stride() == F.glu(x, dim).stride()


def test_halves_are_read_where_they_lie():
    gate, up = values(4, 7, 600).chunk(2, -1)
    assert operators_run_by(lambda: A.swiglu(gate, up)) == ["act::swiglu"]
    assert A.swiglu(gate, up).stride() == (F.silu(gate) * up).stride()


@every_gate
def test_layers_survive_graph_tools(name, case, layer):
    module, (gate, up) = layer(*case.parameters), values(2, 3, 40)
    for variant in (
        *torchscript.scripted_too(module),
        pickle.loads(pickle.dumps(module)),
        torch.compile(module, fullgraph=True),
    ):
        torch.testing.assert_close(variant(gate, up), stock(case)(gate) * up)


@every_gate
def test_fallbacks_give_the_bits_of_stock(name, case, layer):
    gate, up = values(2, 30)
    for pair in (
        (gate.clone().requires_grad_(), up),
        (gate, up.clone().requires_grad_()),
        (gate.bfloat16(), up),
        (gate.double(), up),
    ):
        assert_same_bits(layer(*case.parameters)(*pair), stock(case)(pair[0]) * pair[1])


@every_gate
def test_opcheck(name, case, layer):
    gate, up = values(3, 8), values(8)
    torch.library.opcheck(getattr(act, name).default, (gate.clone().requires_grad_(), up, *case.parameters))
    torch.library.opcheck(getattr(act, name).default, (up, gate, *case.parameters))
    torch.library.opcheck(getattr(act, name + "_").default, (gate, up, *case.parameters))
    torch.library.opcheck(getattr(act, name).out, (gate, up, *case.parameters), {"out": gate.clone()})


def test_opcheck_glu():
    torch.library.opcheck(act.glu.default, (values(4, 6), 0))
    torch.library.opcheck(act.glu.default, (values(4, 6).requires_grad_(),))
    torch.library.opcheck(act.glu.out, (values(4, 6),), {"out": values(4, 3)})


def test_bad_calls():
    messages = [
        error_of(A.swiglu, values(2, 3), values(2)),
        error_of(A.geglu, values(3), values(3), "erf"),
        error_of(A.glu, values(2, 3)),
        error_of(A.glu, values(2, 3), 2),
        error_of(act.reglu_, values(3), values(2, 3)),
    ]
    assert_expected_inline(
        "\n".join(messages),
        """\
act::swiglu: up has shape [2], which does not broadcast with the gate's [2, 3]
act::geglu: approximate must be 'none' or 'tanh', but is 'erf'
act::glu: dim -1 must have an even size, but the shape is [2, 3]
act::glu: dim must be a dimension of shape [2, 3], but is 2
act::reglu: self must have shape [2, 3], but has [3]""",
    )
