#ifndef FLAGTREE_PYTHON_LAUNCHKEY_H
#define FLAGTREE_PYTHON_LAUNCHKEY_H

#include "flagtree/Python/Launcher.h"

#include "llvm/ADT/SmallString.h"

namespace flagtree {

template <typename Range> pybind11::tuple makeTuple(const Range &objects) {
  pybind11::tuple tuple(objects.size());
  for (size_t i = 0; i < objects.size(); ++i)
    PyTuple_SET_ITEM(tuple.ptr(), i,
                     pybind11::handle(objects[i]).inc_ref().ptr());
  return tuple;
}

/// The `dtype` of a launch's arguments. The autotuner's key has them too, and
/// torch is slow to tell.
class Dtypes {
public:
  /// Null if `value` has none.
  pybind11::handle find(pybind11::handle value);

private:
  llvm::SmallVector<std::pair<pybind11::object, pybind11::object>, 16> known;
};

/// Tells whether a tensor's storage is too large for offsets of 32 bits.
class TensorSizes {
public:
  explicit TensorSizes(pybind11::object triton) : triton(triton) {}

  bool isLarge(pybind11::handle tensor);

private:
  /// Takes the address of what torch's `_cdata` holds. Returns 0 on success.
  using GetStorageSize = int32_t (*)(void **, int64_t *);

  pybind11::object triton;
  llvm::SmallVector<std::pair<pybind11::object, GetStorageSize>> byType;
};

/// Tells apart at least the launches that Triton's own cache key does.
class LaunchKey {
public:
  LaunchKey(Dtypes &dtypes, TensorSizes &sizes)
      : dtypes(dtypes), sizes(sizes) {}

  /// A constexpr or an option: its value counts.
  void addConstant(pybind11::handle value);
  /// Returns false for a kind of argument that only Triton can classify.
  bool addArgument(pybind11::handle value, bool isSpecialized);

  pybind11::tuple finish();
  llvm::ArrayRef<TensorAddress> getTensors() const { return tensors; }
  bool hasLargeTensor() const { return isAnyLarge; }

private:
  void addInteger(pybind11::handle value, bool isSpecialized);
  bool addTensor(pybind11::handle value);
  template <typename T> void addBytes(T value) {
    auto *first = reinterpret_cast<const char *>(&value);
    bytes.append(first, first + sizeof(value));
  }

  Dtypes &dtypes;
  TensorSizes &sizes;
  bool isAnyLarge = false;
  llvm::SmallString<256> bytes;
  llvm::SmallVector<pybind11::object, 32> objects;
  llvm::SmallVector<TensorAddress, 16> tensors;
};

} // namespace flagtree

#endif // FLAGTREE_PYTHON_LAUNCHKEY_H
