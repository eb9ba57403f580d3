// Launching kernels, and choosing the variant whose assumptions a launch meets.

#include "Runtime/Assumptions.h"
#include "Runtime/Bindings.h"
#include "Runtime/ReadPlan.h"
#include "Runtime/Streams.h"
#include "flagtree/Python/Dispatcher.h"

using namespace flagtree;
using namespace flagtree::nvidia;
namespace py = pybind11;

static constexpr uint32_t kMaxPortableCluster = 8;
/// The last two arguments of every Triton kernel are pointers to its global and
/// its profiling scratch memory.
static constexpr size_t kScratchArguments = 2;

namespace {
class CudaLauncher : public Launcher {
public:
  /// With `takesScratch`, the signature includes the scratch pointers.
  CudaLauncher(const py::dict &signature, int device, uint32_t threads,
               uint32_t sharedBytes, Grid cluster, bool cooperative,
               bool dependent, bool takesScratch, const py::dict &fields)
      : Launcher(signature, {INT32_MAX / cluster[0], UINT16_MAX / cluster[1],
                             UINT16_MAX / cluster[2]}),
        device(device), threads(threads), sharedBytes(sharedBytes),
        cluster(cluster), takesScratch(takesScratch),
        assumptions(readPlan(fields)) {
    if (cooperative)
      attributes.push_back({LaunchAttribute::Cooperative, {1}});
    if (cluster != Grid{1, 1, 1}) {
      attributes.push_back({LaunchAttribute::ClusterShape,
                            {cluster[0], cluster[1], cluster[2]}});
      attributes.push_back(
          {LaunchAttribute::ClusterScheduling, {kClusterSchedulingSpread}});
    }
    const Plan &plan = assumptions.getPlan();
    if (plan.blocksPerCore) {
      int cores;
      check(cuda().cuDeviceGetAttribute(
          &cores, DeviceAttribute::Multiprocessors, device));
      mostBlocks = std::max(cores, 1) * plan.blocksPerCore;
    }
    overlap = {dependent            ? Overlap::User
               : plan.releasesEarly ? Overlap::Us
                                    : Overlap::Nobody,
               plan.releasesEarly.value_or(false)};
    if (overlap.wantedBy != Overlap::Nobody)
      attributes.push_back(
          {LaunchAttribute::ProgrammaticStreamSerialization, {1}});
  }

private:
  /// A compiled kernel, which the Python subclass keeps alive.
  struct Variant {
    CudaLauncher *launcher;
    py::handle kernel;
    Handle function;
  };

  void prepare() override { ensureContext(device); }

  std::optional<uint64_t> locate(py::handle, uint64_t address) override {
    // An empty tensor has no address.
    uint64_t &known = reachable[address / 512 % reachable.size()];
    if (address == 0 || address == known)
      return address;
    // Pinned host memory may have a different address on the device.
    uint64_t located;
    Status status =
        cuda().cuPointerGetAttribute(&located, kPointerDeviceAddress, address);
    if (status == kInvalidValue)
      return std::nullopt;
    check(status);
    if (located == address)
      known = address;
    return located;
  }

  /// With `isPlain`, the variant has no conditions.
  Variant findVariant(const Divisors &divisors, bool isPlain, Handle function) {
    if (!isPlain && divisors == assumptions.getDivisors())
      return {this, {}, function};
    if (auto known = variants[isPlain].find(divisors);
        known != variants[isPlain].end())
      return known->second;
    py::object kernel = py::cast(this).attr("choose_variant")(
        py::bytes(divisors.data(), divisors.size()), isPlain);
    if (kernel.is_none())
      return variants[isPlain][divisors] = {this, {}, function};
    auto *launcher = kernel.attr("run").cast<CudaLauncher *>();
    Variant variant{launcher, kernel, kernel.attr("function").cast<Handle>()};
    return variants[isPlain][divisors] = variant;
  }

  void start(Launch &launch) override {
    Divisors divisors = assumptions.findDivisors(launch);
    for (bool isPlain : {false, true}) {
      Variant variant =
          findVariant(divisors, isPlain, launch.function.cast<Handle>());
      Additions additions;
      if (!variant.launcher->assumptions.complete(launch, additions))
        continue;
      launch.substitute = variant.kernel;
      return variant.launcher->submit(launch, variant.function, additions);
    }
    throw std::logic_error("no variant of the kernel suits this launch");
  }

  void submit(Launch &launch, Handle function, const Additions &additions) {
    llvm::SmallVector<void *, 48> addresses;
    for (Slot &slot : launch.arguments)
      addresses.push_back(&slot);
    for (unsigned index : launch.byValue)
      addresses[index] = reinterpret_cast<void *>(launch.arguments[index]);
    addresses.append(additions.addresses);
    Slot noScratch = 0;
    if (!takesScratch)
      addresses.append(kScratchArguments, &noScratch);
    Grid grid = launch.grid;
    uint64_t blocks = uint64_t(grid[0]) * grid[1] * grid[2];
    if (mostBlocks) {
      if (additions.sharesBlocks)
        blocks = std::min(blocks, mostBlocks);
      grid = {uint32_t(blocks), 1, 1};
    }
    Overlap wanted = overlap;
    // The kernel counts thread blocks too, to decide whether it has to wait.
    uint32_t clusterBlocks = cluster[0] * cluster[1] * cluster[2];
    if (wanted.wantedBy == Overlap::Us &&
        blocks * clusterBlocks > kMostProgramsForOverlap)
      wanted.wantedBy = Overlap::Nobody;
    LaunchConfig config{
        {grid[0] * cluster[0], grid[1] * cluster[1], grid[2] * cluster[2]},
        {threads, 1, 1},
        sharedBytes,
        launch.stream.cast<Handle>(),
        attributes.data(),
        uint32_t(attributes.size())};
    if (clusterBlocks > kMaxPortableCluster)
      allowLargeClusters(function);
    // The call blocks while the stream's queue is full.
    py::gil_scoped_release release;
    launchInto(device, config.stream, wanted, [&](bool isDependent) {
      if (overlap.wantedBy != Overlap::Nobody && !isDependent)
        --config.attributeCount;
      check(cuda().cuLaunchKernelEx(&config, function, addresses.data(),
                                    nullptr));
    });
  }

  int device;
  uint32_t threads, sharedBytes;
  Grid cluster;
  /// The most thread blocks to launch for a persistent kernel, or else 0.
  uint64_t mostBlocks = 0;
  bool takesScratch;
  Overlap overlap;
  /// The attribute for programmatic dependent launch is the last.
  std::vector<LaunchAttribute> attributes;
  /// A cache of the addresses that the driver has accepted, as allocators reuse
  /// them.
  std::array<uint64_t, 251> reachable{};
  Assumptions assumptions;
  llvm::StringMap<Variant> variants[2];
};
} // namespace

void nvidia::bindLaunchers(py::module_ &module) {
  using namespace py::literals;
  bindLauncher<CudaLauncher>(module).def(
      py::init<py::dict, int, uint32_t, uint32_t, Grid, bool, bool, bool,
               py::dict>(),
      "signature"_a, "device"_a, "threads"_a, "shared_bytes"_a, "cluster"_a,
      "cooperative"_a, "dependent"_a, "takes_scratch"_a, "plan"_a);
  bindDispatcher<CudaLauncher>(module);
}
