"""Samples the float32 error of each function, ours and the peers', with the same allowances for all."""

import report
import torch
from peers import OURS, PEERS
from reference import CASES, Case
from tqdm import tqdm

RIVALS = [peer for peer in (OURS, "eager", "XNNPACK", "ONNX Runtime") if peer in PEERS]
# Further out the peers overflow, which would hide how they do on usual values.
REACH = 80.0
CURVE_REACH, CURVE_POINTS = 10.0, 400


def errors(case: Case, x: torch.Tensor) -> dict[str, torch.Tensor]:
    runners = {peer: PEERS[peer](case, x) for peer in RIVALS}
    return {peer: case.error(x, runner.result()) for peer, runner in runners.items() if runner is not None}


def main() -> None:
    magnitudes = torch.arange(0, int(torch.tensor(REACH).view(torch.int32)), 251).int().view(torch.float32)
    by_bit_pattern = torch.cat([magnitudes, -magnitudes])
    grid = torch.linspace(-CURVE_REACH, CURVE_REACH, CURVE_POINTS * 2048)
    worst, curves = {}, {}
    for case in tqdm(CASES, leave=False, disable=None):
        worst[str(case)] = {peer: error.max().item() for peer, error in errors(case, by_bit_pattern).items()}
        curves[str(case)] = {peer: e.view(CURVE_POINTS, -1).amax(1).tolist() for peer, e in errors(case, grid).items()}
    print(f"{'worst ULP':21}", *(f"{peer:>13}" for peer in RIVALS))
    for name, row in worst.items():
        print(f"{name:21}", *(f"{row[peer]:13.3g}" if peer in row else " " * 13 for peer in RIVALS))
    x = grid.view(CURVE_POINTS, -1).mean(1).tolist()
    report.save(report.RESULTS / "accuracy.json", {"worst": worst, "x": x, "curves": curves})


if __name__ == "__main__":
    main()
