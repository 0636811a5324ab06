"""Times whole models under torch.compile: with our layers and with our backend, against stock compiled."""

import argparse
import copy
from functools import partial

import report
import torch
from turns import time_in_turn
from workloads import WORKLOADS, load

import torch_act


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models",
        nargs="*",
        default=["distilgpt2", "made-up Darknet-Mish", "made-up MLP-tanh"],
        help=", ".join(WORKLOADS),
    )
    # For all three alike, since they share a process.
    torch_act.enable(kernels=False)
    results = {}
    for name in parser.parse_args().models:
        model, x = load(name)
        torch.compiler.reset()
        optimized = torch_act.optimize(copy.deepcopy(model))
        variants = torch.compile(model), torch.compile(optimized), torch.compile(model, backend="torch_act")
        stock, layers, backend = results[name] = time_in_turn([partial(each, x) for each in variants], rounds=31)
        print(f"{name:22} stock {stock * 1e3:6.1f} ms  layers {stock / layers:.2f}x  backend {stock / backend:.2f}x")
    report.save(report.RESULTS / "compiled.json", results)


if __name__ == "__main__":
    main()
