// The list of functions, as data.
#pragma once

#include <span>
#include <string_view>

#include "kernels/api/function.h"

namespace act {

std::span<const Function> functions();
std::span<const Operation> operations();

// Null if there is none of that name.
const Function* find_function(std::string_view name);

const Operation* find_operation(std::string_view name);

std::size_t parameter_count(const Function& function);

}  // namespace act
