// Launching: the argument buffer, and the memory that a kernel works in.

#include "flagtree/Python/Launcher.h"
#include "Runtime/Acl.h"
#include "Runtime/Arguments.h"
#include "Runtime/Bindings.h"
#include "Runtime/TaskQueue.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/MathExtras.h"

#include <map>
#include <mutex>
#include <pybind11/stl.h>

using namespace flagtree;
using namespace flagtree::ascend;
namespace py = pybind11;

namespace {
/// What a compiled kernel needs of a launch.
struct Needs {
  /// It runs on a cube core and two vector cores, not on one vector core.
  bool isMixed;
  uint32_t maxBlocks;
  /// Bytes for each block.
  uint64_t workspaceBytes, spillBytes;
  /// The lock is this many bytes of zeros.
  uint64_t lockBytes;
  /// The indices of the pointers through which the kernel writes.
  std::vector<size_t> written;
  /// For a grid of more than `maxBlocks` programs.
  uint32_t sharingBlocks;
};

/// Where the parts of a launch's memory begin, and where it ends.
struct Layout {
  Layout(const Needs &needs, uint32_t blocks)
      : workspace(llvm::alignTo(needs.lockBytes, kAlignment)),
        spill(workspace +
              llvm::alignTo(needs.workspaceBytes * blocks, kAlignment)),
        end(spill + needs.spillBytes * blocks) {}

  static constexpr uint64_t kAlignment = 512;
  uint64_t workspace, spill, end;
};

/// The allocation behind a tensor.
struct Storage {
  uint64_t pointer, begin, end;
};

class ArgumentBuffer {
public:
  template <typename T> void add(T value) {
    bytes.resize(llvm::alignTo(bytes.size(), sizeof(T)));
    bytes.append(reinterpret_cast<const char *>(&value), sizeof(T));
  }
  std::string bytes;
};

/// The last step of a launch. It owns all it needs, as it may run in a queue.
struct Submission {
  void operator()() {
    // Another thread's kernel must not come between the lock and its user.
    static std::mutex mutex;
    std::lock_guard<std::mutex> turn(mutex);
    DeviceScope scope(device);
    if (lockBytes)
      FLAGTREE_ACL(aclrtMemsetAsync, lock, lockBytes, 0, lockBytes, stream);
    FLAGTREE_ACL(aclrtLaunchKernelWithHostArgs, function, blocks, stream,
                 nullptr, arguments.data(), arguments.size(), nullptr, 0);
  }

  int device;
  Handle stream, function;
  uint32_t blocks;
  Handle lock;
  uint64_t lockBytes;
  std::string arguments;
};

class AscendLauncher : public Launcher {
public:
  /// Tensors must be on `place`. Given `simulate`, launches go to it instead of
  /// to `device`. `joinQueue` says whether a launch on a stream may go into
  /// torch_npu's task queue, and otherwise submits what that still holds.
  /// `takeGraphMemory` gives a tensor of so many bytes, if a graph is captured.
  AscendLauncher(const py::dict &signature, Needs needs, py::object place,
                 int device, py::object joinQueue, py::object takeGraphMemory,
                 py::object simulate)
      : Launcher(signature, {INT32_MAX, INT32_MAX, INT32_MAX}),
        needs(std::move(needs)), place(place), device(device),
        joinQueue(joinQueue), takeGraphMemory(takeGraphMemory),
        simulate(simulate) {
    for (auto [name, type] : signature)
      addTypes(type);
  }

private:
  void addTypes(py::handle type) {
    if (py::isinstance<py::tuple>(type))
      for (py::handle member : type)
        addTypes(member);
    else if (auto name = type.cast<std::string>(); name != "constexpr")
      types.push_back(name);
  }

  void prepare() override { storages.clear(); }

  std::optional<uint64_t> locate(py::handle tensor, uint64_t address) override {
    // `triton.reinterpret` wraps a tensor. Other objects are taken at their
    // word.
    py::object own = py::hasattr(tensor, "untyped_storage")
                         ? py::reinterpret_borrow<py::object>(tensor)
                         : py::getattr(tensor, "base", tensor);
    if (!py::getattr(own, "device", place).equal(place))
      return std::nullopt;
    if (py::hasattr(own, "untyped_storage")) {
      py::object storage = own.attr("untyped_storage")();
      auto begin = storage.attr("data_ptr")().cast<uint64_t>();
      storages.push_back(
          {address, begin, begin + storage.attr("nbytes")().cast<uint64_t>()});
    }
    return address;
  }

  /// Whether a written argument may share memory with another.
  bool mayAlias(llvm::ArrayRef<Slot> arguments) const {
    auto find = [](Slot pointer) {
      auto found = llvm::find_if(storages, [&](const Storage &storage) {
        return storage.pointer == pointer;
      });
      return found != storages.end()
                 ? *found
                 : Storage{pointer, 0, pointer ? UINT64_MAX : 0};
    };
    for (size_t index : needs.written) {
      Storage written = find(arguments[index]);
      for (auto [other, type] : llvm::enumerate(types))
        if (other != index && type[0] == '*')
          if (Storage storage = find(arguments[other]);
              written.begin < storage.end && storage.begin < written.end)
            return true;
    }
    return false;
  }

  static void addArgument(ArgumentBuffer &buffer, llvm::StringRef type,
                          Slot slot) {
    if (type.starts_with("*") || type.ends_with("64"))
      return buffer.add(slot);
    if (!type.ends_with("16") || !type.contains('f'))
      return buffer.add(uint32_t(slot));
    llvm::APFloat narrow(type == "bf16" ? llvm::APFloat::BFloat()
                                        : llvm::APFloat::IEEEhalf(),
                         llvm::APInt(16, slot));
    buffer.add(narrow.convertToFloat());
  }

  std::string pack(const Launch &launch, bool aliases, uint32_t blocks,
                   Handle syncAddress, Handle memory) const {
    Layout layout(needs, blocks);
    AddedArguments<uint64_t> added{};
    added.lock = needs.lockBytes ? memory : 0;
    added.workspace = needs.workspaceBytes ? memory + layout.workspace : 0;
    added.spill = memory + layout.spill;
    added.mayAlias = aliases;
    llvm::copy(launch.grid, added.grid.begin());
    added.blocks = {blocks, 1, 1};

    ArgumentBuffer buffer;
    auto addSlots = [&](auto slots) {
      for (auto slot : slots)
        slot.isAddress ? buffer.add(slot.value)
                       : buffer.add(uint32_t(slot.value));
    };
    buffer.add(syncAddress);
    addSlots(added.before());
    for (auto [type, slot] : llvm::zip_equal(types, launch.arguments))
      addArgument(buffer, type, slot);
    addSlots(added.after());
    buffer.bytes.resize(llvm::alignTo(buffer.bytes.size(), sizeof(Slot)));
    return buffer.bytes;
  }

  /// Kernels on one stream run in turn, so they can share their memory. What is
  /// outgrown is kept, as a queued launch may still use it.
  Handle reserve(Handle stream, uint64_t bytes) const {
    static std::map<std::pair<int, Handle>, std::pair<Handle, uint64_t>>
        memories;
    static std::mutex mutex;
    std::lock_guard<std::mutex> turn(mutex);
    auto &[memory, capacity] = memories[{device, stream}];
    if (bytes > capacity) {
      Handle larger;
      FLAGTREE_ACL(aclrtMalloc, &larger, llvm::PowerOf2Ceil(bytes),
                   Allocation::HugePagesFirst);
      memory = larger;
      capacity = llvm::PowerOf2Ceil(bytes);
    }
    return memory;
  }

  void start(Launch &launch) override {
    uint64_t rows = uint64_t(launch.grid[0]) * launch.grid[1];
    if (rows > (uint64_t(1) << 62) / launch.grid[2])
      throw py::value_error("the grid must have at most 2**62 programs");
    uint64_t programs = rows * launch.grid[2];
    uint32_t blocks =
        programs <= needs.maxBlocks ? programs : needs.sharingBlocks;
    bool aliases = mayAlias(launch.arguments);
    uint64_t bytes = Layout(needs, blocks).end;
    if (!simulate.is_none()) {
      std::unique_ptr<void, decltype(&std::free)> memory(
          std::aligned_alloc(Layout::kAlignment, bytes), std::free);
      if (!memory)
        throw std::bad_alloc();
      std::memset(memory.get(), 0xFF, bytes);
      std::memset(memory.get(), 0, needs.lockBytes);
      simulate(
          launch.function, blocks,
          py::bytes(pack(launch, aliases, blocks, 0, Handle(memory.get()))));
      return;
    }

    auto function =
        launch.function.attr("load")(device, needs.isMixed).cast<Handle>();
    auto stream = launch.stream.cast<Handle>();
    // Graphs may be replayed on any streams at once. While one is captured,
    // torch's allocator serves from that graph's own pool.
    py::object ofGraph = takeGraphMemory(bytes);
    Handle memory =
        ofGraph.is_none() ? 0 : ofGraph.attr("data_ptr")().cast<Handle>();
    bool isQueued = joinQueue(device, stream).cast<bool>();
    py::gil_scoped_release release;
    DeviceScope scope(device);
    if (!memory)
      memory = reserve(stream, bytes);
    Handle syncAddress;
    FLAGTREE_ACL(aclrtGetHardwareSyncAddr, &syncAddress);
    std::string buffer = pack(launch, aliases, blocks, syncAddress, memory);
    Submission submission{device, stream,          function,         blocks,
                          memory, needs.lockBytes, std::move(buffer)};
    isQueued ? enqueue(std::move(submission)) : submission();
  }

  Needs needs;
  py::object place;
  int device;
  py::object joinQueue, takeGraphMemory, simulate;
  /// Triton's name for the type of each argument that is passed.
  std::vector<std::string> types;
  /// Of the tensors in this thread's launch.
  static inline thread_local std::vector<Storage> storages;
};
} // namespace

void ascend::bindLaunchers(py::module_ &module) {
  using namespace py::literals;
  auto describe = [](auto slots) {
    py::dict types;
    for (auto slot : slots)
      types[py::str(slot.name.str())] = slot.isAddress ? "u64" : "u32";
    return types;
  };
  AddedArguments<uint64_t> added;
  module.attr("ARGUMENTS_BEFORE") = describe(added.before());
  module.attr("ARGUMENTS_AFTER") = describe(added.after());
  py::class_<Needs>(module, "Needs", py::module_local())
      .def(py::init<bool, uint32_t, uint64_t, uint64_t, uint64_t,
                    std::vector<size_t>, uint32_t>(),
           "is_mixed"_a, "max_blocks"_a, "workspace_bytes"_a, "spill_bytes"_a,
           "lock_bytes"_a, "written"_a, "sharing_blocks"_a);
  bindLauncher<AscendLauncher>(module).def(
      py::init<py::dict, Needs, py::object, int, py::object, py::object,
               py::object>(),
      "signature"_a, "needs"_a, "place"_a, "device"_a = 0,
      "join_queue"_a = py::none(), "take_graph_memory"_a = py::none(),
      "simulate"_a = py::none());
}
