"""Users' programs and saved graphs depend on every line of these snapshots: they may only grow.

Accept an addition with EXPECTTEST_ACCEPT=1.
"""

import inspect

import torch
from expecttest import assert_expected_inline

import torch_act


def signatures(module):
    def parameters(member):
        return ", ".join(str(p.replace(annotation=p.empty)) for p in inspect.signature(member).parameters.values())

    for name in module.__all__:
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from signatures(member)
        else:
            yield f"{module.__name__}.{name}({parameters(member)})" if callable(member) else f"{module.__name__}.{name}"


def test_schemas():
    schemas = sorted(str(schema) for schema in torch._C._jit_get_all_schemas() if schema.name.startswith("act::"))
    assert_expected_inline("\n".join(schemas), """""")


def test_python_signatures():
    assert_expected_inline("\n".join(signatures(torch_act)), """""")
