#include "Runtime/ReadPlan.h"

#include <pybind11/stl.h>

namespace py = pybind11;

namespace flagtree::nvidia {

namespace {
/// Converts to the type of the member that it initialises.
struct Field {
  py::object value;
  template <typename T> operator T() const { return value.cast<T>(); }
};
} // namespace

template <typename Tagged>
static typename Tagged::Kind readKind(py::handle of) {
  auto name = of["kind"].cast<std::string>();
  const auto *found = llvm::find(Tagged::kNames, name);
  if (found == std::end(Tagged::kNames))
    throw py::value_error("a launch plan has the unknown kind " + name);
  return typename Tagged::Kind(found - std::begin(Tagged::kNames));
}

static WindowLayout readWindow(py::handle of) {
  return {Field{of["pointer"]},    Field{of["rows"]},    Field{of["columns"]},
          Field{of["data_type"]},  Field{of["swizzle"]}, Field{of["box_rows"]},
          Field{of["box_columns"]}};
}

Plan readPlan(const py::dict &fields) {
  auto list = [&](const char *name) {
    return py::list(fields.attr("get")(name, py::tuple()));
  };
  Plan plan;
  for (py::handle each : list("divisors"))
    plan.divisors.push_back({Field{each["argument"]}, Field{each["greatest"]},
                             Field{each["assumed"]}});
  for (py::handle each : list("steps"))
    plan.steps.push_back({readKind<Step>(each), Field{each["bits"]},
                          each["operands"].cast<std::array<int64_t, 3>>()});
  plan.conditions = list("conditions").cast<std::vector<int64_t>>();
  for (py::handle each : list("arguments")) {
    auto kind = readKind<AddedArgument>(each);
    plan.arguments.push_back(
        {kind, Field{each["step"]},
         kind == AddedArgument::TensorMap ? readWindow(each) : WindowLayout()});
  }
  plan.releasesEarly =
      fields.attr("get")("releases_early").cast<std::optional<bool>>();
  plan.blocksPerCore = Field{fields.attr("get")("blocks_per_core", 0)};
  plan.sharesBlocks =
      fields.attr("get")("shares_blocks").cast<std::optional<int64_t>>();
  plan.blocksPerProgram = Field{fields.attr("get")("blocks_per_program", 1)};
  return plan;
}

} // namespace flagtree::nvidia
