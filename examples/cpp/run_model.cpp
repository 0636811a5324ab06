// Runs a TorchScript model that uses torch_act's layers, without Python. Linking torch_act is all that it takes.
// With enable(), the model's stock activations run on our kernels too.
//
//   torch.jit.script(torch.nn.Sequential(torch.nn.Linear(3, 2), torch_act.nn.Mish())).save("model.pt")
//   run_model model.pt 0.5 -1 2
#include <ATen/ops/tensor.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/jit/serialization/import.h>
#include <torch_act/enable.h>

#include <exception>
#include <iomanip>
#include <iostream>
#include <limits>
#include <string>
#include <vector>

namespace {

at::Tensor run(const std::string& path, const std::vector<float>& row) {
  // Where a gradient is needed, the layers call PyTorch's own operators.
  const c10::InferenceMode inference;
  torch::jit::Module model = torch::jit::load(path);
  model.eval();
  return model.forward({at::tensor(row).unsqueeze(0)}).toTensor();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: run_model MODEL.pt VALUE...\n";
    return 2;
  }
  try {
    torch_act::enable();
    std::vector<float> row;
    for (int i = 2; i < argc; ++i) {
      row.push_back(std::stof(argv[i]));
    }
    const at::Tensor output = run(argv[1], row).flatten();
    std::cout << std::setprecision(std::numeric_limits<float>::max_digits10);
    for (int i = 0; i < output.numel(); ++i) {
      std::cout << output[i].item<float>() << '\n';
    }
    for (const auto& [function, count] : torch_act::stats().taken) {
      std::cerr << function << " was taken " << count << " time(s)\n";
    }
  } catch (const std::exception& error) {
    std::cerr << "run_model: " << error.what() << '\n';
    return 1;
  }
}
