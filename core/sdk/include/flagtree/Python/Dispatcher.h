// `kernel[grid](...)` without Triton's Python, for a launch like an earlier
// one. Any other launch takes Triton's own path, and is then remembered.

#ifndef FLAGTREE_PYTHON_DISPATCHER_H
#define FLAGTREE_PYTHON_DISPATCHER_H

#include "flagtree/Python/Launcher.h"

namespace flagtree {

/// The plugin's launcher that `object` is, or null.
using FindLauncher = Launcher *(*)(pybind11::handle object);

/// A method to stand in for a kernel's `__getitem__`. `triton` is a
/// `flagtree.triton_compat.launching.LaunchPath`.
pybind11::object makeDispatcher(pybind11::object triton, FindLauncher find);

/// Adds `make_dispatcher` to a plugin's module.
template <typename Derived> void bindDispatcher(pybind11::module_ &module) {
  module.def("make_dispatcher", [](pybind11::object triton) {
    return makeDispatcher(triton, [](pybind11::handle object) -> Launcher * {
      return pybind11::isinstance<Derived>(object) ? object.cast<Derived *>()
                                                   : nullptr;
    });
  });
}

} // namespace flagtree

#endif // FLAGTREE_PYTHON_DISPATCHER_H
