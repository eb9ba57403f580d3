#include "SanitizerModule.h"
#include "Sanitizer/Monitor.h"

#include "llvm/ADT/StringSwitch.h"

#include <pybind11/stl.h>

using namespace flagtree::cpu;
namespace py = pybind11;

/// From an entry of the fact `accesses`.
static Site readSite(py::handle fields) {
  auto read = [&](const char *name) { return fields[name].cast<int64_t>(); };
  auto shape = fields["shape"].cast<std::vector<int64_t>>();
  return {llvm::StringSwitch<Site::Kind>(fields["kind"].cast<std::string>())
              .Case("load", Site::Load)
              .Case("store", Site::Store)
              .Case("atomic", Site::Atomic)
              .Default(Site::Poll),
          int(read("argument")),
          read("element_bytes"),
          {shape.begin(), shape.end()},
          read("acquires") != 0,
          read("waits") != 0};
}

static std::optional<Tensor> readTensor(py::handle layout) {
  if (layout.is_none())
    return std::nullopt;
  using Pair = std::pair<uint64_t, uint64_t>;
  auto [storage, span, rowBytes, dimensions] =
      layout.cast<std::tuple<Pair, Pair, uint64_t, std::vector<Pair>>>();
  return Tensor{{storage.first, storage.second},
                {span.first, span.second},
                rowBytes,
                {dimensions.begin(), dimensions.end()}};
}

static std::unique_ptr<Monitor> makeMonitor(py::list accesses, py::list layouts,
                                            std::array<uint32_t, 3> grid) {
  std::vector<Site> sites;
  std::vector<std::optional<Tensor>> arguments;
  for (py::handle layout : layouts)
    arguments.push_back(readTensor(layout));
  for (py::handle fields : accesses) {
    sites.push_back(readSite(fields));
    if (sites.back().argument >= int(arguments.size()))
      throw py::value_error("the kernel has more arguments than were given");
  }
  return std::make_unique<Monitor>(std::move(sites), std::move(arguments),
                                   grid);
}

static py::list finish(Monitor &monitor) {
  static const char *kinds[] = {"outside", "race", "marked"};
  auto toTuple = [](Lane lane) {
    return py::make_tuple(lane.site, lane.program, lane.index);
  };
  py::list found;
  for (const Finding &each : monitor.finish())
    found.append(py::make_tuple(kinds[each.kind], toTuple(each.lane),
                                toTuple(each.other), each.address,
                                each.argument));
  return found;
}

void flagtree::cpu::bindMonitor(py::module_ &module) {
  py::class_<Monitor>(module, "Monitor", py::module_local())
      .def(py::init(&makeMonitor))
      .def("finish", finish)
      .def("is_incomplete", &Monitor::isIncomplete);
}
