"""The `check_` functions run on two gloo ranks, all in one spawn. Each is reported as a test."""

import datetime
import json
import os
import traceback

import pytest
import torch
import torch.distributed as dist
import torch.nn.functional as F
from reference import CASES
from support import act, assert_same_bits, domain_values, in_place, output_of_python, run_python, values
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor, init_device_mesh
from torch.distributed.tensor.debug import CommDebugMode
from torch.distributed.tensor.placement_types import _StridedShard

from torch_act import disable, enable, nn, set_native_autograd
from torch_act.post_ops import Chain, Mul

RANKS = 2


def spread(x, mesh, *placements):
    return distribute_tensor(x.clone(), mesh, placements, src_data_rank=None)


def without_communication(call, *arguments):
    with CommDebugMode() as communication:
        result = call(*arguments)
    assert communication.get_total_counts() == 0
    return result


def assert_holds(actual, expected, *placements):
    """Equal bits also show that our kernel ran: for most functions, stock gives others."""
    assert actual.placements == placements
    assert_same_bits(actual.full_tensor(), expected)


def check_functions_run_on_each_shard(mesh):
    for case in CASES:
        x = domain_values(case, 5, 33)
        for placement in (Shard(0), Shard(1), Replicate()):
            part = spread(x, mesh, placement)
            assert_holds(without_communication(getattr(act, case.name), part, *case.parameters), case(x), placement)
            assert without_communication(in_place(case), part) is part
            assert_holds(part, case(x), placement)


def check_empty_and_strided_shards(mesh):
    x = values(1, 8)
    assert_holds(without_communication(act.gelu_, spread(x, mesh, Shard(0))), act.gelu(x), Shard(0))
    placement = _StridedShard(1, split_factor=2)
    for operator in (act.gelu, act.gelu_):
        result = without_communication(operator, DTensor.from_local(x.clone(), mesh, [placement]))
        assert result.placements == (placement,)
        assert_same_bits(result.to_local(), act.gelu(x))


def check_a_mesh_of_two_dimensions(_):
    mesh, x, up = init_device_mesh("cpu", (1, RANKS)), values(4, 6), values(6)
    result = act.swiglu(spread(x, mesh, Shard(0), Shard(1)), spread(up, mesh, Replicate(), Shard(0)))
    assert_holds(result, act.swiglu(x, up), Shard(0), Shard(1))


def check_gates_whose_shards_line_up(mesh):
    gate = values(5, 33)
    pairs = [
        (Shard(0), values(5, 33), Shard(0)),
        (Shard(1), values(5, 33), Replicate()),
        (Shard(1), values(33), Shard(0)),
        (Shard(0), values(33), Replicate()),
        (Shard(1), values(5, 1), Replicate()),
    ]
    for name, *parameters in [("swiglu",), ("reglu",), ("geglu",), ("geglu", "tanh")]:
        for placement, up, up_placement in pairs:
            for operator in (getattr(act, name), getattr(act, name + "_")):
                parts = spread(gate, mesh, placement), spread(up, mesh, up_placement)
                result = without_communication(operator, *parts, *parameters)
                assert_holds(result, getattr(act, name)(gate, up, *parameters), placement)


def check_gates_whose_shards_do_not_line_up(mesh):
    gate, up, row = values(4, 6), values(4, 6), values(1, 6)
    assert_holds(act.swiglu(spread(gate, mesh, Shard(0)), spread(up, mesh, Shard(1))), act.swiglu(gate, up), Shard(0))
    assert_holds(act.swiglu(spread(row, mesh, Shard(0)), spread(up, mesh, Shard(0))), act.swiglu(row, up), Replicate())
    assert_holds(
        act.swiglu_(spread(gate, mesh, Replicate()), spread(up, mesh, Shard(1))), act.swiglu(gate, up), Replicate()
    )


def check_glu_gathers_only_the_dimension_that_it_halves(mesh):
    x = values(4, 12)
    assert_holds(without_communication(act.glu, spread(x, mesh, Shard(0))), act.glu(x), Shard(0))
    assert_holds(without_communication(act.glu, spread(x, mesh, Shard(1)), 0), act.glu(x, 0), Shard(1))
    assert_holds(act.glu(spread(x, mesh, Shard(1)), 1), act.glu(x, 1), Replicate())


def check_rows_are_gathered_only_if_they_are_split(mesh):
    x, weight = values(4, 6), values(6)
    calls = [(name, (dim,), ()) for name in ("softmax", "log_softmax", "softmin") for dim in (1, -1)]
    for name, arguments, weights in [
        *calls,
        ("rms_norm", ([6],), ()),
        ("rms_norm", ([6],), (weight,)),
        ("layer_norm", ([6],), (weight, weight)),
        ("group_norm", (1,), ()),
    ]:
        operator, overwrite = getattr(act, name), getattr(act, name + "_")
        expected = operator(x, *arguments, *weights)
        rest = *arguments, *(spread(each, mesh, Replicate()) for each in weights)
        for call in (operator, overwrite):
            assert_holds(without_communication(call, spread(x, mesh, Shard(0)), *rest), expected, Shard(0))
        assert_holds(operator(spread(x, mesh, Shard(1)), *rest), expected, Replicate())
    result = act.rms_norm(spread(x, mesh, Shard(0)), [6], spread(weight, mesh, Shard(0)))
    assert_holds(result, act.rms_norm(x, [6], weight), Shard(0))


def check_prelu_splits_its_weight_with_the_channels(mesh):
    x = values(5, 5, 5)
    for weight in (values(5), values(1)):
        for dim in range(3):
            for operator in (act.prelu, act.prelu_):
                result = without_communication(operator, spread(x, mesh, Shard(dim)), spread(weight, mesh, Replicate()))
                assert_holds(result, act.prelu(x, weight), Shard(dim))


def check_partial_is_reduced_first(mesh):
    terms, up = values(RANKS, 4, 6), values(4, 6)
    x = DTensor.from_local(terms[dist.get_rank()].clone(), mesh, [Partial()])
    assert_holds(act.gelu(x), act.gelu(terms.sum(0)), Replicate())
    assert_holds(act.swiglu(x, spread(up, mesh, Shard(0))), act.swiglu(terms.sum(0), up), Shard(0))
    with pytest.raises(RuntimeError) as caught:
        act.gelu_(x)
    assert "cannot be written in place" in f"{caught.value} {caught.value.__cause__}"
    assert_holds(x, terms.sum(0), Partial())


def check_operators_give_gradients(mesh):
    x = values(5, 6).requires_grad_()
    part = spread(x.detach(), mesh, Shard(0)).requires_grad_()
    act.silu(part).sum().backward()
    F.silu(x).sum().backward()
    torch.testing.assert_close(part.grad.full_tensor(), x.grad)


def check_layers_train_under_ddp_as_stock_does(_):
    def gradients(layers, last):
        torch.manual_seed(1)
        activations = layers.GELU(), layers.PReLU(8), layers.SiLU(inplace=True), layers.GLU()
        model = torch.nn.Sequential(torch.nn.Linear(6, 8), *activations, torch.nn.Linear(4, 3), last)
        parallel = torch.nn.parallel.DistributedDataParallel(model)
        parallel(values(RANKS, 5, 6)[dist.get_rank()]).square().sum().backward()
        return torch.cat([parameter.grad.flatten() for parameter in model.parameters()])

    expected = gradients(torch.nn, torch.nn.Mish())
    assert_same_bits(gradients(nn, Chain(nn.Mish(), Mul(1.0))), expected)
    set_native_autograd(True)
    try:
        torch.testing.assert_close(gradients(nn, nn.Mish()), expected)
    finally:
        set_native_autograd(False)
    try:
        enable()
        assert_same_bits(gradients(torch.nn, torch.nn.Mish()), expected)
        enable(training=True)
        torch.testing.assert_close(gradients(torch.nn, torch.nn.Mish()), expected)
    finally:
        disable()


CHECKS = {name.removeprefix("check_"): check for name, check in globals().items() if name.startswith("check_")}


def run_checks(rank, folder):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    # A rank whose partner has failed must not wait for long.
    timeout = datetime.timedelta(seconds=60)
    dist.init_process_group("gloo", f"file://{folder}/store", timeout, RANKS, rank)
    mesh, failures = init_device_mesh("cpu", (RANKS,)), {}
    for name, check in CHECKS.items():
        torch.manual_seed(0)
        try:
            check(mesh)
        except (Exception, pytest.fail.Exception):
            failures[name] = traceback.format_exc()
    (folder / f"{rank}.json").write_text(json.dumps(failures))
    dist.destroy_process_group()


@pytest.fixture(scope="module")
def failures_by_rank(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    torch.multiprocessing.spawn(run_checks, (folder,), RANKS)
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(RANKS)]


@pytest.mark.parametrize("name", CHECKS)
def test_on_two_ranks(name, failures_by_rank):
    for failures in failures_by_rank:
        assert name not in failures, failures[name]


# Importing FSDP loads DTensor in the middle of another import.
@pytest.mark.parametrize(
    "imports",
    [
        "import torch.distributed.tensor, torch_act",
        "import torch_act; assert 'torch.distributed.tensor' not in sys.modules; import torch.distributed.fsdp",
    ],
    ids=["dtensor_first", "torch_act_first"],
)
def test_rules_hold_in_either_order_of_imports(imports):
    code = f"""
        import sys
        {imports}
        from torch.distributed.tensor import DTensor, Shard, init_device_mesh
        torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
        x = DTensor.from_local(torch.tensor([-1.0, 2.0]), init_device_mesh("cpu", (1,)), [Shard(0)])
        print(torch.ops.act.relu(x).to_local().tolist(), type(torch.distributed.tensor.__loader__).__name__)
        torch.distributed.destroy_process_group()
    """
    assert output_of_python(code, GLOO_SOCKET_IFNAME="lo").endswith("[0.0, 2.0] SourceFileLoader")


def test_import_is_silent():
    result = run_python("import torch, warnings; warnings.simplefilter('error'); import torch_act")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
