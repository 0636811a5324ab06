import hypothesis
import pytest
import torch

import torch_act

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=150,
    # The fixtures below hold for all of a test's examples.
    suppress_health_check=[hypothesis.HealthCheck.function_scoped_fixture, hypothesis.HealthCheck.too_slow],
)


def pytest_collectstart():
    """For each file anew, since importing PyTorch's test samples loads a profile of theirs."""
    hypothesis.settings.load_profile("seeded")


def pytest_terminal_summary(terminalreporter):
    here = torch_act.available_isas()
    absent = [name for name in torch_act._C.built_isas() if name not in here]
    terminalreporter.write_line(f"Instruction sets of this CPU: {', '.join(here)}")
    if absent:
        terminalreporter.write_line(f"NOT TESTED, since this CPU lacks them: {', '.join(absent)}", yellow=True)


@pytest.fixture(autouse=True)
def _seeded_and_serial():
    torch.manual_seed(0)
    torch.set_num_threads(1)


@pytest.fixture
def disabled_afterwards():
    yield
    torch_act.disable()
    torch_act.set_native_autograd(False)


@pytest.fixture(params=torch_act.available_isas())
def isa(request):
    """Runs a test on every instruction set that this CPU has."""
    usual = torch_act.isa()
    torch_act._C.use_isa(request.param)
    yield request.param
    torch_act._C.use_isa(usual)
