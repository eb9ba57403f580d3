// `flagtree_ascend._native`.

#include "Passes/Passes.h"
#include "Runtime/Bindings.h"
#include "flagtree/Python/Compiler.h"

#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace flagtree;
namespace json = llvm::json;
namespace py = pybind11;

static json::Value toJSON(Attribute attribute) {
  if (auto number = dyn_cast<IntegerAttr>(attribute))
    return number.getInt();
  if (auto text = dyn_cast<StringAttr>(attribute))
    return json::fixUTF8(text.getValue());
  if (auto list = dyn_cast<ArrayAttr>(attribute))
    return json::Array(llvm::map_range(list, toJSON));
  json::Object object;
  for (NamedAttribute entry : cast<DictionaryAttr>(attribute))
    object[entry.getName().str()] = toJSON(entry.getValue());
  return object;
}

/// Returns the resulting text, and as JSON the facts that the passes recorded.
static py::tuple lower(const std::string &text, const std::string &pipeline) {
  std::string facts = "{}";
  std::string lowered = compileText(text, pipeline, [&](ModuleOp module) {
    if (Attribute recorded = module->removeAttr(ascend::kFactsAttr))
      facts = llvm::formatv("{0}", toJSON(recorded));
    return printModule(module);
  });
  return py::make_tuple(lowered, facts);
}

PYBIND11_MODULE(_native, module) {
  module.def("lower", lower);
  ascend::bindDevices(module);
  ascend::bindLaunchers(module);
}
