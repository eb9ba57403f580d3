#include "LaunchKey.h"

using namespace flagtree;
namespace py = pybind11;

/// Triton asks of an integer or an address whether this divides it.
static constexpr unsigned kDivisor = 16;

py::handle Dtypes::find(py::handle value) {
  static py::handle name = intern("dtype");
  for (auto &[tensor, dtype] : known)
    if (tensor.is(value))
      return dtype;
  return known
      .emplace_back(py::reinterpret_borrow<py::object>(value),
                    py::getattr(value, name, py::handle()))
      .second;
}

bool TensorSizes::isLarge(py::handle tensor) {
  static py::handle name = intern("_cdata");
  py::handle type = py::type::handle_of(tensor);
  auto *known =
      llvm::find_if(byType, [&](auto &each) { return each.first.is(type); });
  if (known == byType.end()) {
    auto address =
        triton.attr("find_storage_size_function")(type).cast<uintptr_t>();
    known = &byType.emplace_back(py::reinterpret_borrow<py::object>(type),
                                 reinterpret_cast<GetStorageSize>(address));
  }
  // Through Python, this would add a tenth to the time of a launch.
  if (GetStorageSize getSize = known->second) {
    void *own = PyLong_AsVoidPtr(py::getattr(tensor, name).ptr());
    if (int64_t bytes; getSize(&own, &bytes) == 0)
      return bytes > INT32_MAX;
  }
  return triton.attr("is_large")(tensor).cast<bool>();
}

void LaunchKey::addConstant(py::handle value) {
  if (PyFloat_CheckExact(value.ptr())) {
    bytes += 'F';
    return addBytes(PyFloat_AS_DOUBLE(value.ptr()));
  }
  // 1 and True are equal, but make different kernels.
  bytes += PyLong_CheckExact(value.ptr()) ? 'I' : 'O';
  objects.push_back(py::reinterpret_borrow<py::object>(value));
}

void LaunchKey::addInteger(py::handle value, bool isSpecialized) {
  int overflow;
  int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow) {
    bytes += 'u';
    return addBytes(PyLong_AsUnsignedLongLongMask(value.ptr()) % kDivisor == 0);
  }
  bytes += number == int32_t(number) ? 'i' : 'l';
  if (isSpecialized)
    bytes += number == 1 ? '1' : number % kDivisor ? ' ' : 'D';
}

bool LaunchKey::addTensor(py::handle value) {
  static py::handle dataPtr = intern("data_ptr");
  auto type = py::reinterpret_borrow<py::object>(dtypes.find(value));
  auto address = py::reinterpret_steal<py::object>(
      type ? PyObject_CallMethodNoArgs(value.ptr(), dataPtr.ptr()) : nullptr);
  if (!address || !PyLong_Check(address.ptr())) {
    PyErr_Clear();
    return false;
  }
  tensors.push_back({value, PyLong_AsUnsignedLongLongMask(address.ptr())});
  bytes += tensors.back().address % kDivisor ? 'p' : 'P';
  if (sizes.isLarge(value)) {
    bytes += 'L';
    isAnyLarge = true;
  }
  objects.push_back(std::move(type));
  return true;
}

bool LaunchKey::addArgument(py::handle value, bool isSpecialized) {
  if (PyLong_CheckExact(value.ptr())) {
    addInteger(value, isSpecialized);
  } else if (PyFloat_CheckExact(value.ptr())) {
    bytes += 'f';
  } else if (PyBool_Check(value.ptr())) {
    bytes += 'b';
  } else if (value.is_none()) {
    bytes += 'n';
  } else if (PyTuple_Check(value.ptr())) {
    // A named tuple's type has the names.
    addConstant(py::type::handle_of(value));
    // Triton specialises the members of every tuple.
    for (py::handle member : py::reinterpret_borrow<py::tuple>(value))
      if (!addArgument(member, /*isSpecialized=*/true))
        return false;
    bytes += ')';
  } else {
    return addTensor(value);
  }
  return true;
}

py::tuple LaunchKey::finish() {
  objects.push_back(py::bytes(bytes.data(), bytes.size()));
  return makeTuple(objects);
}
