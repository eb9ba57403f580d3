#include "flagtree/Python/Launcher.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringSwitch.h"

using namespace flagtree;
namespace py = pybind11;

namespace {
/// Places in Triton's call to a launcher.
enum Position : size_t {
  kStream = 3,
  kFunction,
  kPackedMetadata,
  kLaunchMetadata,
  kEnterHook,
  kExitHook,
  kArguments
};
} // namespace

static std::string describe(py::handle value) {
  return py::type::of(value).attr("__name__").cast<std::string>();
}

Launcher::Parameter Launcher::parseParameter(std::string name,
                                             py::handle type) {
  if (py::isinstance<py::tuple>(type)) {
    Parameter tuple{name, "tuple", Kind::Tuple, 0, {}};
    for (py::handle member : type)
      tuple.members.push_back(parseParameter(
          name + "[" + std::to_string(tuple.members.size()) + "]", member));
    return tuple;
  }
  auto spelling = type.cast<std::string>();
  unsigned bits = 0;
  bool isInteger =
      !llvm::StringRef(spelling).substr(1).getAsInteger(10, bits) &&
      bits >= 1 && bits <= 64;
  auto kind = llvm::StringSwitch<std::optional<Kind>>(spelling)
                  .Case("constexpr", Kind::Constant)
                  .Case("bytes", Kind::Bytes)
                  .StartsWith("*", Kind::Pointer)
                  .Cases({"i1", "u1"}, Kind::Bool)
                  .Cases({"fp16", "f16"}, Kind::Half)
                  .Case("bf16", Kind::BFloat)
                  .Cases({"fp32", "f32"}, Kind::Float)
                  .Cases({"fp64", "f64"}, Kind::Double)
                  .Default(std::nullopt);
  if (!kind && isInteger && (spelling[0] == 'i' || spelling[0] == 'u'))
    kind = Kind::Integer;
  if (!kind)
    throw py::type_error("argument '" + name + "' has the type " + spelling +
                         ", which cannot be passed to a kernel");
  return {name, spelling, *kind, bits, {}};
}

Launcher::Launcher(const py::dict &signature, Grid maxGrid) : maxGrid(maxGrid) {
  for (auto [name, type] : signature)
    parameters.push_back(parseParameter(py::str(name), type));
}

static uint64_t readAddress(const std::string &name, py::handle value) {
  static py::handle dataPtr = intern("data_ptr");
  auto address = py::reinterpret_steal<py::object>(
      PyObject_CallMethodNoArgs(value.ptr(), dataPtr.ptr()));
  if (!address && !PyErr_ExceptionMatches(PyExc_AttributeError))
    throw py::error_already_set();
  PyErr_Clear();
  if (!address || !PyLong_Check(address.ptr()))
    throw py::type_error("argument '" + name +
                         "' must be a tensor or an address, not " +
                         describe(value));
  return PyLong_AsUnsignedLongLongMask(address.ptr());
}

Slot Launcher::packPointer(const Parameter &parameter, py::handle value,
                           llvm::ArrayRef<TensorAddress> &tensors) {
  if (value.is_none())
    return 0;
  if (PyLong_Check(value.ptr()))
    return PyLong_AsUnsignedLongLongMask(value.ptr());
  uint64_t address = !tensors.empty() && tensors.front().tensor.is(value)
                         ? tensors.consume_front().address
                         : readAddress(parameter.name, value);
  if (auto located = locate(value, address))
    return *located;
  throw py::value_error(
      "Pointer argument '" + parameter.name +
      "' cannot be accessed from Triton: it is on the device " +
      std::string(py::str(py::getattr(value, "device", py::str("unknown")))) +
      ", which the active backend cannot reach");
}

static Slot roundTo(const llvm::fltSemantics &format, double number) {
  llvm::APFloat value(number);
  bool losesInfo;
  value.convert(format, llvm::APFloat::rmNearestTiesToEven, &losesInfo);
  return value.bitcastToAPInt().getZExtValue();
}

/// Leaves a Python error set if `value` is not such a number.
Slot Launcher::packNumber(const Parameter &parameter, py::handle value) {
  switch (parameter.kind) {
  case Kind::Bool:
    return PyObject_IsTrue(value.ptr());
  case Kind::Integer: {
    int overflow;
    int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    if (overflow > 0 && parameter.bits == 64)
      return PyLong_AsUnsignedLongLong(
          py::int_(py::reinterpret_borrow<py::object>(value)).ptr());
    // TTIR's integers have no sign, so the same bits may be given either way.
    if (overflow || !(llvm::isIntN(parameter.bits, number) ||
                      llvm::isUIntN(parameter.bits, number)))
      PyErr_SetString(PyExc_OverflowError, "out of range");
    return number;
  }
  case Kind::Half:
    return roundTo(llvm::APFloat::IEEEhalf(), PyFloat_AsDouble(value.ptr()));
  case Kind::BFloat:
    // Stock Triton cuts the bits off instead of rounding.
    return llvm::bit_cast<uint32_t>(float(PyFloat_AsDouble(value.ptr()))) >> 16;
  case Kind::Float:
    return llvm::bit_cast<uint32_t>(float(PyFloat_AsDouble(value.ptr())));
  default:
    return llvm::bit_cast<uint64_t>(PyFloat_AsDouble(value.ptr()));
  }
}

void Launcher::pack(const Parameter &parameter, py::handle value,
                    Launch &launch, llvm::ArrayRef<TensorAddress> &tensors) {
  switch (parameter.kind) {
  case Kind::Constant:
    return;
  case Kind::Tuple: {
    auto members = py::reinterpret_borrow<py::sequence>(value);
    if (!(PyTuple_Check(value.ptr()) || PyList_Check(value.ptr())) ||
        members.size() != parameter.members.size())
      throw py::type_error("argument '" + parameter.name +
                           "' must be a tuple of " +
                           std::to_string(parameter.members.size()) + " items");
    for (size_t i = 0; i < parameter.members.size(); ++i)
      pack(parameter.members[i], members[i], launch, tensors);
    return;
  }
  case Kind::Pointer:
    return launch.arguments.push_back(packPointer(parameter, value, tensors));
  case Kind::Bytes:
    launch.byValue.push_back(launch.arguments.size());
    launch.arguments.push_back(
        reinterpret_cast<Slot>(PyBytes_AsString(value.ptr())));
    break;
  default:
    launch.arguments.push_back(packNumber(parameter, value));
  }
  if (!PyErr_Occurred())
    return;
  bool overflows = PyErr_ExceptionMatches(PyExc_OverflowError);
  PyErr_Clear();
  std::string subject = "argument '" + parameter.name + "' ";
  if (overflows)
    throw std::overflow_error(subject + "does not fit in " + parameter.type);
  throw py::type_error(subject + "must be " + parameter.type + ", not " +
                       describe(value));
}

Grid Launcher::readGrid(py::handle sizes) const {
  Grid grid{1, 1, 1};
  size_t rank = std::clamp<size_t>(py::len(sizes), 1, grid.size());
  for (size_t axis = 0; axis < rank; ++axis) {
    py::object given = py::reinterpret_borrow<py::sequence>(sizes)[axis];
    int overflow;
    int64_t size = PyLong_AsLongLongAndOverflow(given.ptr(), &overflow);
    if (size >= 0 && size <= maxGrid[axis]) {
      grid[axis] = size;
      continue;
    }
    bool isInteger = !PyErr_Occurred();
    PyErr_Clear();
    std::string subject = "grid[" + std::to_string(axis) + "] must be ";
    if (!isInteger)
      throw py::type_error(subject + "an integer, not " + describe(given));
    throw py::value_error(subject + "between 0 and " +
                          std::to_string(maxGrid[axis]) + ", not " +
                          std::string(py::str(given)));
  }
  return grid;
}

bool flagtree::hasHooks(py::handle hook) {
  static py::handle calls = intern("calls");
  if (hook.is_none())
    return false;
  // Triton passes a chain of hooks, nearly always empty and slow to call.
  py::object chain = py::getattr(hook, calls, py::none());
  return !PyList_CheckExact(chain.ptr()) || PyList_GET_SIZE(chain.ptr()) != 0;
}

static void callHook(py::handle hook, py::handle metadata) {
  if (hasHooks(hook))
    hook(metadata);
}

py::handle Launcher::launch(py::handle grid, py::handle stream,
                            py::handle function,
                            llvm::ArrayRef<PyObject *> arguments,
                            llvm::ArrayRef<TensorAddress> tensors) {
  Launch launch{readGrid(grid), stream, function, {}, {}};
  prepare();
  for (size_t i = 0; i < parameters.size(); ++i)
    pack(parameters[i], arguments[i], launch, tensors);
  if (!llvm::is_contained(launch.grid, 0u))
    start(launch);
  return launch.substitute;
}

py::handle Launcher::operator()(const py::args &call) {
  auto item = [&](size_t i) -> py::handle {
    return PyTuple_GET_ITEM(call.ptr(), i);
  };
  if (call.size() != kArguments + parameters.size())
    throw py::type_error(
        "the kernel takes " + std::to_string(parameters.size()) +
        " arguments, constants included, but got " +
        std::to_string(int64_t(call.size()) - int64_t(kArguments)));
  Launch launch{readGrid(call), item(kStream), item(kFunction), {}, {}};
  prepare();
  llvm::ArrayRef<TensorAddress> unknown;
  for (size_t i = 0; i < parameters.size(); ++i)
    pack(parameters[i], item(kArguments + i), launch, unknown);
  callHook(item(kEnterHook), item(kLaunchMetadata));
  if (!llvm::is_contained(launch.grid, 0u))
    start(launch);
  callHook(item(kExitHook), item(kLaunchMetadata));
  return launch.substitute;
}
