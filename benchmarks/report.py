"""Stores results as JSON, with what they were measured on."""

import json
import os
from importlib import metadata
from pathlib import Path
from typing import Any

import torch

import torch_act
from torch_act.__main__ import cpu_name

RESULTS = Path(__file__).parents[1] / "build/benchmarks"
_PACKAGES = "torch_act", "torch", "ai-edge-litert", "onnxruntime"
_SETTINGS = "TORCH_ACT_HUGE_PAGES", "THP_MEM_ALLOC_ENABLE", "ATEN_CPU_CAPABILITY", "ONEDNN_MAX_CPU_ISA"


def save(path: Path, results: object) -> None:
    report = {
        "cpu": cpu_name(),
        "isa": torch_act.isa(),
        "threads": torch.get_num_threads(),
        "versions": {name: found.version for name in _PACKAGES for found in metadata.distributions(name=name)},
        "environment": {name: os.environ[name] for name in _SETTINGS if name in os.environ},
        "results": results,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(report, indent=1) + "\n")


def load(name: str) -> dict[str, Any]:
    return json.loads((RESULTS / name).read_text())
