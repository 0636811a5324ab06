#include "ops/programs/parameters.h"

#include <sstream>

namespace act {
namespace {

double parse(const Parameter& parameter, const c10::IValue& value, Label label) {
  if (parameter.choices[0] == nullptr) {
    return value.toScalar().toDouble();
  }
  const std::string& choice = value.toStringRef();
  TORCH_CHECK(choice == parameter.choices[0] || choice == parameter.choices[1], label, parameter.name, " must be '",
              parameter.choices[0], "' or '", parameter.choices[1], "', but is '", choice, "'");
  return choice == parameter.choices[0] ? 0 : 1;
}

}  // namespace

std::string parameter_schema(const Function& function) {
  std::ostringstream schema;
  for (std::size_t k = 0; k < parameter_count(function); ++k) {
    const Parameter& parameter = function.traits.parameters[k];
    schema << (parameter.choices[0] == nullptr ? ", Scalar " : ", str ") << parameter.name;
    if (parameter.default_value != nullptr) {
      schema << "=" << parameter.default_value;
    }
  }
  return schema.str();
}

Params parse_parameters(const Function& function, Arguments values, Label label, Type type) {
  if (parameter_count(function) == 0) {
    return {};
  }
  const auto parameter = [&](std::size_t k) {
    return k < parameter_count(function) ? parse(function.traits.parameters[k], values[k], label) : 0;
  };
  const Params params = {parameter(0), parameter(1)};
  const std::string objection = objection_to(function, params, type);
  TORCH_CHECK(objection.empty(), label, objection);
  return params;
}

std::shared_ptr<const Program> program_of(const Function& function, std::string_view rest) {
  constexpr const char* kParameters[] = {"", "(n0)", "(n0,n1)"};
  const std::string text = c10::str(function.traits.name, kParameters[parameter_count(function)], "<t0>;", rest);
  return std::make_shared<const Program>(parse_formula(text), text);
}

}  // namespace act
