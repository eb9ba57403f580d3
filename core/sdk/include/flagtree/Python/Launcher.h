// The launch path, for any signature. A plugin derives from `Launcher` and
// adds only the call into its runtime.

#ifndef FLAGTREE_PYTHON_LAUNCHER_H
#define FLAGTREE_PYTHON_LAUNCHER_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <array>
#include <pybind11/pybind11.h>

namespace flagtree {

using Grid = std::array<uint32_t, 3>;

/// One kernel argument, in the first bytes of its slot. An argument of type
/// "bytes" is passed by value, and its slot holds the address of the bytes.
using Slot = uint64_t;

struct Launch {
  Grid grid;
  /// As the plugin's driver returned them.
  pybind11::handle stream, function;
  /// Tuples are flattened and constants left out.
  llvm::SmallVector<Slot, 32> arguments;
  /// The indices of the arguments of type "bytes".
  llvm::SmallVector<unsigned> byValue;
  /// A launcher that starts another compiled kernel than its own names it here.
  pybind11::handle substitute = {};
};

/// A tensor whose `data_ptr()` has been read.
struct TensorAddress {
  pybind11::handle tensor;
  uint64_t address;
};

class Launcher {
public:
  /// `signature` maps each parameter's name to Triton's name for its type, or
  /// to a tuple of those.
  Launcher(const pybind11::dict &signature, Grid maxGrid);
  virtual ~Launcher() = default;

  /// Takes what Triton passes to a launcher: three grid sizes, the stream, the
  /// function, packed metadata, launch metadata, two hooks, the arguments.
  /// Returns `Launch::substitute`.
  pybind11::handle operator()(const pybind11::args &call);

  /// The same without hooks, for a sequence of grid sizes and an argument for
  /// each parameter. Returns `Launch::substitute`.
  pybind11::handle launch(pybind11::handle grid, pybind11::handle stream,
                          pybind11::handle function,
                          llvm::ArrayRef<PyObject *> arguments,
                          llvm::ArrayRef<TensorAddress> tensors);

protected:
  /// Runs before any argument is looked at.
  virtual void prepare() {}

  /// Returns the address by which the device reaches `tensor`, whose
  /// `data_ptr()` is `address`, or nothing if the device cannot reach it.
  virtual std::optional<uint64_t> locate(pybind11::handle tensor,
                                         uint64_t address) = 0;

  /// Starts a grid that is not empty. The GIL is held.
  virtual void start(Launch &launch) = 0;

private:
  enum class Kind {
    Constant,
    Tuple,
    Pointer,
    Bytes,
    Bool,
    Integer,
    Half,
    BFloat,
    Float,
    Double
  };
  struct Parameter {
    std::string name, type;
    Kind kind;
    unsigned bits = 0;
    std::vector<Parameter> members;
  };

  static Parameter parseParameter(std::string name, pybind11::handle type);
  /// `tensors` are those yet to come, in order, as far as they are known.
  void pack(const Parameter &parameter, pybind11::handle value, Launch &launch,
            llvm::ArrayRef<TensorAddress> &tensors);
  Slot packPointer(const Parameter &parameter, pybind11::handle value,
                   llvm::ArrayRef<TensorAddress> &tensors);
  static Slot packNumber(const Parameter &parameter, pybind11::handle value);
  Grid readGrid(pybind11::handle sizes) const;

  std::vector<Parameter> parameters;
  Grid maxGrid;
};

/// Adds the class `Launcher` to a plugin's module. The plugin adds `__init__`.
template <typename Derived>
pybind11::class_<Derived> bindLauncher(pybind11::module_ &module) {
  return pybind11::class_<Derived>(module, "Launcher", pybind11::module_local())
      .def("__call__", [](Derived &launcher, const pybind11::args &call) {
        pybind11::handle other = launcher(call);
        return other ? pybind11::reinterpret_borrow<pybind11::object>(other)
                     : pybind11::none();
      });
}

/// Whether `hook`, one of Triton's launch hooks, has anything to call.
bool hasHooks(pybind11::handle hook);

/// An interned string that lives as long as the process, for attribute names.
inline pybind11::handle intern(const char *name) {
  return PyUnicode_InternFromString(name);
}

} // namespace flagtree

#endif // FLAGTREE_PYTHON_LAUNCHER_H
