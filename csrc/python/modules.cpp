#include "python/modules.h"

#include <algorithm>
#include <array>

#include "python/fast_function.h"

namespace act {
namespace {

namespace py = pybind11;

// Never destroyed, like all that is made here, since threads may outlive Python's end.
PyObject* interned(const char* name) { return PyUnicode_InternFromString(name); }

struct Names {
  std::array<PyObject*, 4> hooks = {interned("_forward_hooks"), interned("_forward_pre_hooks"),
                                    interned("_backward_hooks"), interned("_backward_pre_hooks")};
  PyObject* forward = interned("forward");
  PyObject* training = interned("training");
  PyObject* eps = interned("eps");
  // A BatchNorm's tensors, each with the dictionary that holds it.
  std::array<std::array<PyObject*, 2>, 4> vectors = {{{interned("_buffers"), interned("running_mean")},
                                                      {interned("_buffers"), interned("running_var")},
                                                      {interned("_parameters"), interned("weight")},
                                                      {interned("_parameters"), interned("bias")}}};
  std::array<PyObject*, 4> global_hooks = {};
};

const Names* names = nullptr;

// Null if there is no such entry.
py::object entry(py::handle dictionary, PyObject* key) {
  if (!dictionary || PyDict_Check(dictionary.ptr()) == 0) {
    return {};
  }
  return py::reinterpret_borrow<py::object>(PyDict_GetItem(dictionary.ptr(), key));
}

py::object attributes_of(PyObject* module) {
  auto attributes = py::reinterpret_steal<py::object>(PyObject_GenericGetDict(module, nullptr));
  PyErr_Clear();
  return attributes;
}

bool is_empty(py::handle hooks) { return hooks && PyDict_Check(hooks.ptr()) != 0 && PyDict_Size(hooks.ptr()) == 0; }

bool has_nothing_but_forward(py::handle attributes) {
  return std::ranges::all_of(names->hooks, [&](PyObject* name) { return is_empty(entry(attributes, name)); }) &&
         !entry(attributes, names->forward) && std::ranges::all_of(names->global_hooks, is_empty);
}

PyObject* only_runs_forward(PyObject* /*self*/, PyObject* module) {
  return py::bool_(has_nothing_but_forward(attributes_of(module))).release().ptr();
}

// (mean, var, weight, bias, eps), or None if the layer is in training mode, has hooks, or lacks one of them.
PyObject* batch_norm_arguments(PyObject* /*self*/, PyObject* module) {
  const py::object attributes = attributes_of(module);
  std::array<py::object, 5> found;
  std::ranges::transform(names->vectors, found.begin(),
                         [&](const auto& place) { return entry(entry(attributes, place[0]), place[1]); });
  found.back() = entry(attributes, names->eps);
  if (entry(attributes, names->training).ptr() != Py_False || !has_nothing_but_forward(attributes) ||
      !std::ranges::all_of(found, [](const py::object& value) { return static_cast<bool>(value); })) {
    Py_RETURN_NONE;
  }
  return PyTuple_Pack(found.size(), found[0].ptr(), found[1].ptr(), found[2].ptr(), found[3].ptr(), found[4].ptr());
}

}  // namespace

void add_module_questions(const py::module_& module) {
  auto* made = new Names();
  const py::module_ every_module = py::module_::import("torch.nn.modules.module");
  std::ranges::transform(made->hooks, made->global_hooks.begin(), [&](py::handle name) {
    return py::object(every_module.attr(py::str("_global") + py::reinterpret_borrow<py::object>(name))).release().ptr();
  });
  names = made;
  static PyMethodDef questions[] = {{"only_runs_forward", only_runs_forward, METH_O, nullptr},
                                    {"batch_norm_arguments", batch_norm_arguments, METH_O, nullptr},
                                    {}};
  add_functions(module, questions);
  module.attr("HOOKS") = py::make_tuple(py::handle(made->hooks[0]), py::handle(made->hooks[1]),
                                        py::handle(made->hooks[2]), py::handle(made->hooks[3]));
}

}  // namespace act
