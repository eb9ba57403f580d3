#include "Device.h"
#include "Failure.h"

#include "rhino_launch_buffer.h"
#include "rhino_launch_kernel.h"
#include "rhino_launch_program.h"
#include "rhino_launch_queue.h"

#include <cstring>
#include <deque>
#include <memory>
#include <type_traits>

using namespace rhino_lkn;
using namespace runner;

static void check(int64_t status, ExitCode code, const std::string &action) {
  if (status != 0)
    throw Failure(code,
                  action + " failed with status " + std::to_string(status));
}

/// Release SDKs may lack this constructor; a template can do without it.
template <typename Kernel>
static std::unique_ptr<Kernel> loadRaw([[maybe_unused]] const std::string &code,
                                       [[maybe_unused]] const char *name) {
  if constexpr (std::is_constructible_v<Kernel, const char *, size_t,
                                        const char *>)
    return std::make_unique<Kernel>(code.data(), code.size(), name);
  else
    throw Failure(ExitCode::Program,
                  "this SDK cannot load raw instructions; unset LK_USE_RPUBIN");
}

namespace {
/// A kernel, and what it may still point into.
struct LoadedKernel {
  explicit LoadedKernel(const Request &request) {
    const char *name = request.kernel.c_str();
    std::string action =
        "loading " + request.kernel + " from " + request.program;
    if (request.isRawProgram)
      code = readFile(request.program, SIZE_MAX);
    try {
      if (request.isRawProgram) {
        kernel = loadRaw<Kernel_t>(code, name);
        return;
      }
      program = std::make_unique<Program_t>();
      check(program->create_with_binary_file(request.program, name),
            ExitCode::Program, action);
      kernel = std::make_unique<Kernel_t>(*program, name);
    } catch (const Failure &) {
      throw;
    } catch (const std::exception &error) {
      throw Failure(ExitCode::Program, action + " failed: " + error.what());
    }
  }

  std::string code;
  std::unique_ptr<Program_t> program;
  std::unique_ptr<Kernel_t> kernel;
};

/// A buffer in DDR, and its copy in the scratchpad if the kernel wants it
/// there.
class DeviceBuffer {
public:
  explicit DeviceBuffer(const Buffer &buffer)
      : buffer(buffer),
        ddr(buffer.allocatedBytes(), read_write, kStride256B, 4096) {
    if (!ddr.get_cpu_ptr())
      throw Failure(ExitCode::NoDdr, "cannot map " +
                                         std::to_string(buffer.bytes) +
                                         " bytes of DDR for " + buffer.path);
    std::memset(ddr.get_cpu_ptr(), 0, buffer.allocatedBytes());
    if (buffer.isInput)
      readInput();
    // The mapping is cached, and the device reads past the cache.
    ddr.flush();
    if (buffer.inDdr)
      return;
    spm = std::make_unique<LocalSPM_t>(buffer.allocatedBytes(), read_write,
                                       kStride32B, 2, 0);
    check(CopyToDevice(*spm, ddr), ExitCode::Launch,
          "uploading " + buffer.path);
  }

  /// A `half *` counts bytes, and a `DDR_large` units of 256.
  Scalar address() {
    return {uint32_t(spm ? spm->get_rpu_addr() : ddr.get_rpu_addr() >> 8), 2};
  }

  Output download() {
    if (spm)
      check(CopyFromDevice(*spm, ddr), ExitCode::Download,
            "downloading " + buffer.path);
    ddr.flush();
    return {buffer.path,
            {reinterpret_cast<const char *>(ddr.get_cpu_ptr()), buffer.bytes}};
  }

  const Buffer &buffer;

private:
  void readInput() {
    std::string contents = readFile(buffer.path, buffer.bytes);
    if (contents.size() < buffer.bytes)
      throw Failure(ExitCode::ShortInput,
                    buffer.path + " has " + std::to_string(contents.size()) +
                        " bytes, not " + std::to_string(buffer.bytes));
    std::memcpy(ddr.get_cpu_ptr(), contents.data(), contents.size());
  }

  HostDDR_t ddr;
  std::unique_ptr<LocalSPM_t> spm;
};
} // namespace

std::vector<Output> runner::runOnDevice(const Request &request) {
  LoadedKernel loaded(request);
  Kernel_t &kernel = *loaded.kernel;
  kernel.reset_regs();

  std::deque<DeviceBuffer> buffers;
  for (const Argument &argument : request.arguments) {
    Scalar scalar;
    if (const auto *buffer = std::get_if<Buffer>(&argument.value)) {
      scalar = buffers.emplace_back(*buffer).address();
      if (!buffer->isParameter)
        continue;
    } else if (const auto *view = std::get_if<View>(&argument.value)) {
      scalar = buffers[view->buffer].address();
      scalar.bits += view->offset;
    } else {
      scalar = std::get<Scalar>(argument.value);
    }
    for (int i = 0; i < scalar.slotCount; ++i)
      check(kernel.set_regs(argument.slot + i, uint16_t(scalar.bits >> 16 * i)),
            ExitCode::Launch,
            "setting register " + std::to_string(argument.slot + i));
  }

  Queue_t queue(8);
  if (request.warpCount)
    queue.set_warp_num(*request.warpCount);
  check(queue.enqueu_kernel(kernel, request.grid, {0}), ExitCode::Launch,
        "launching " + request.kernel);

  std::vector<Output> outputs;
  for (DeviceBuffer &buffer : buffers)
    if (buffer.buffer.isOutput)
      outputs.push_back(buffer.download());
  return outputs;
}
