#include "python/direct.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/Dtype.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>

#include <deque>
#include <utility>

#include "python/fast_function.h"

namespace act {
namespace {

namespace py = pybind11;

struct Entry {
  std::string name;
  c10::OperatorHandle functional;
  std::optional<c10::OperatorHandle> in_place;
  c10::OperatorHandle out;
  PyMethodDef definition = {};
};

// Turns a Python object into one argument of an operator.
class Converter {
 public:
  Converter(const Entry& entry, const c10::Argument& argument) : entry_(entry), argument_(argument) {}

  c10::IValue operator()(PyObject* object, const c10::Type& type) const {
    switch (type.kind()) {
      case c10::TypeKind::TensorType:
        expect(THPVariable_Check(object), "a tensor", object);
        return THPVariable_Unpack(object);
      case c10::TypeKind::OptionalType:
        return object == Py_None ? c10::IValue() : (*this)(object, *type.containedType(0));
      case c10::TypeKind::StringType:
        expect(py::isinstance<py::str>(object), "a string", object);
        return py::handle(object).cast<std::string>();
      case c10::TypeKind::ScalarTypeType:
        expect(THPDtype_Check(object), "a dtype", object);
        return reinterpret_cast<THPDtype*>(object)->scalar_type;
      case c10::TypeKind::ListType:
        // No size is symbolic in an eager call.
        return list(object, type == *c10::ListType::ofSymInts() ? c10::IntType::get() : type.containedType(0));
      case c10::TypeKind::IntType:
        return number<std::int64_t>(PyLong_AsLongLong(object), "a 64-bit integer", object);
      default:
        return number(PyFloat_AsDouble(object), "a number", object);
    }
  }

 private:
  void expect(bool holds, const char* expected, PyObject* object) const {
    if (!holds) {
      PyErr_Clear();
      TORCH_CHECK_TYPE(false, entry_.functional.schema().name(), ": ", argument_.name(), " must be ", expected,
                       ", but is ", Py_TYPE(object)->tp_name);
    }
  }

  template <class T>
  T number(T value, const char* expected, PyObject* object) const {
    expect(value != -1 || PyErr_Occurred() == nullptr, expected, object);
    return value;
  }

  c10::IValue list(PyObject* object, const c10::TypePtr& item_type) const {
    expect(py::isinstance<py::list>(object) || py::isinstance<py::tuple>(object), "a list", object);
    const c10::impl::GenericList items(item_type);  // a handle
    for (const py::handle item : py::handle(object)) {
      items.push_back((*this)(item.ptr(), *item_type));
    }
    return items;
  }

  const Entry& entry_;
  const c10::Argument& argument_;
};

const c10::OperatorHandle& choose_overload(const Entry& entry, PyObject* in_place, bool has_out) {
  if (has_out) {
    return entry.out;
  }
  return entry.in_place && py::bool_(py::reinterpret_borrow<py::object>(in_place)) ? *entry.in_place : entry.functional;
}

PyObject* call(PyObject* capsule, PyObject* const* objects, Py_ssize_t given) {
  HANDLE_TH_ERRORS
  const auto& entry = *static_cast<const Entry*>(PyCapsule_GetPointer(capsule, nullptr));
  const auto count = std::ssize(entry.functional.schema().arguments());
  TORCH_CHECK_TYPE(given == count + 1 || given == count + 2, entry.name,
                   " takes every argument, inplace, and perhaps out");
  const c10::OperatorHandle& op =
      choose_overload(entry, objects[count], given == count + 2 && objects[count + 1] != Py_None);

  c10::Stack stack;
  stack.reserve(count + 1);
  for (const c10::Argument& argument : op.schema().arguments()) {
    PyObject* object = objects[std::ssize(stack) < count ? std::ssize(stack) : count + 1];
    stack.push_back(Converter(entry, argument)(object, *argument.real_type()));
  }
  {
    std::optional<py::gil_scoped_release> released;
    if (stack.front().toTensor().numel() >= kReleaseGilFrom) {
      released.emplace();
    }
    op.callBoxed(stack);
  }
  return THPVariable_Wrap(std::move(stack.back()).toTensor());
  END_HANDLE_TH_ERRORS
}

}  // namespace

void add_direct_calls(const py::module_& module) {
  // Python keeps pointers into these for as long as the process lives.
  static auto& entries = *new std::deque<Entry>();
  auto& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& op : dispatcher.getAllOpNames()) {
    const auto& [name, overload] = op;
    const bool is_functional = op.getNamespace() == "act" && !name.ends_with('_');
    const auto out =
        is_functional ? dispatcher.findSchema({name, overload.empty() ? "out" : overload + "_out"}) : std::nullopt;
    if (!out) {
      continue;
    }
    Entry& entry = entries.emplace_back(
        Entry{name.substr(std::string_view("act::").size()) + (overload.empty() ? "" : "_" + overload),
              dispatcher.findSchemaOrThrow(name.c_str(), overload.c_str()),
              dispatcher.findSchema({name + "_", overload}), *out});
    entry.definition = fast_function(entry.name.c_str(), call);
    module.attr(entry.name.c_str()) =
        py::reinterpret_steal<py::object>(PyCFunction_New(&entry.definition, py::capsule(&entry).ptr()));
  }
}

}  // namespace act
