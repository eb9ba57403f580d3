#include "Runtime/Streams.h"

#include "llvm/ADT/STLExtras.h"

#include <map>
#include <mutex>
#include <optional>

namespace flagtree::nvidia {

/// The null handle also means the legacy default stream.
static constexpr Handle kLegacyStream = 1, kPerThreadStream = 2;

namespace {
struct Stream {
  /// Held during a launch, so that we and the driver see the same order.
  std::mutex launching;
  bool lastReleasesEarly = false;
  /// The last graph capture with a kernel on this stream that releases early.
  std::optional<uint64_t> releasingCapture;
};

class Streams {
public:
  Stream &find(int device, Handle stream) {
    static thread_local char thread;
    Handle key = stream == kPerThreadStream ? reinterpret_cast<Handle>(&thread)
                                            : std::max(stream, kLegacyStream);
    std::lock_guard lock(mutex);
    return streams[{device, key}];
  }

  void noteRelease(Stream &stream, uint64_t capture) {
    std::lock_guard lock(mutex);
    stream.releasingCapture = capture;
  }

  bool releasesElsewhere(const Stream &stream, uint64_t capture) {
    std::lock_guard lock(mutex);
    return llvm::any_of(llvm::make_second_range(streams), [&](Stream &other) {
      return &other != &stream && other.releasingCapture == capture;
    });
  }

private:
  std::mutex mutex;
  std::map<std::pair<int, Handle>, Stream> streams;
};
} // namespace

static std::optional<uint64_t> findCapture(Handle stream) {
  int status = 0;
  uint64_t id = 0;
  // The legacy stream cannot be captured.
  if (stream > kLegacyStream)
    check(cuda().cuStreamGetCaptureInfo_v2(stream, &status, &id, nullptr,
                                           nullptr, nullptr));
  return status ? std::optional(id) : std::nullopt;
}

void launchInto(int device, Handle handle, Overlap overlap,
                llvm::function_ref<void(bool)> launch) {
  // Other threads may still launch while the process ends.
  static Streams &streams = *new Streams();
  Stream &stream = streams.find(device, handle);
  std::lock_guard lock(stream.launching);
  std::optional<uint64_t> capture;
  if (overlap.wantedBy != Overlap::Nobody || overlap.releasesEarly)
    capture = findCapture(handle);
  if (capture && overlap.releasesEarly)
    streams.noteRelease(stream, *capture);

  if (overlap.wantedBy == Overlap::User)
    // A kernel with `launch_pdl=True` may do work before its wait that relies
    // on the previous kernel releasing it late, as under stock Triton. In a
    // graph, an event can make it follow another stream's kernel directly.
    launch(!stream.lastReleasesEarly &&
           !(capture && streams.releasesElsewhere(stream, *capture)));
  else
    // A captured graph would get a kind of edge that CUDA's older queries of
    // graphs refuse.
    launch(overlap.wantedBy == Overlap::Us && !capture);
  stream.lastReleasesEarly = overlap.releasesEarly;
}

} // namespace flagtree::nvidia
