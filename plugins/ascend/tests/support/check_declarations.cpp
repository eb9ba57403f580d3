// Compiles only if our declarations of CANN's runtime agree with Huawei's.

#include "Runtime/Acl.h"
#include "acl/acl_rt.h"

#include <type_traits>

using namespace flagtree::ascend;

/// Handles are pointers to Huawei, and integers to us.
template <typename Ours, typename Theirs>
constexpr bool kPassesAlike =
    sizeof(Ours) == sizeof(Theirs) && std::is_scalar_v<Theirs> &&
    !std::is_floating_point_v<Theirs> &&
    (!std::is_pointer_v<Ours> || std::is_pointer_v<Theirs>);

template <typename R, typename... Ours, typename S, typename... Theirs>
constexpr bool agree(R (*)(Ours...), S (*)(Theirs...)) {
  return std::is_same_v<R, S> && (kPassesAlike<Ours, Theirs> && ...);
}

#define CHECK(RESULT, NAME, ...)                                               \
  static_assert(agree(decltype(Acl::NAME)(), decltype (&NAME)()), #NAME);
FLAGTREE_ACL_FUNCTIONS(CHECK)

static_assert(sizeof(LoadOption) == sizeof(aclrtBinaryLoadOption));
static_assert(offsetof(LoadOption, value) ==
              offsetof(aclrtBinaryLoadOption, value));
static_assert(sizeof(LoadOptions) == sizeof(aclrtBinaryLoadOptions));
static_assert(offsetof(LoadOptions, count) ==
              offsetof(aclrtBinaryLoadOptions, numOpt));
static_assert(int(LoadOption::Lazy) == ACL_RT_BINARY_LOAD_OPT_LAZY_LOAD);
static_assert(int(LoadOption::Magic) == ACL_RT_BINARY_LOAD_OPT_MAGIC);
static_assert(int(Allocation::HugePagesFirst) == ACL_MEM_MALLOC_HUGE_FIRST);
static_assert(int(DeviceAttribute::CubeCores) == ACL_DEV_ATTR_CUBE_CORE_NUM);
static_assert(int(DeviceAttribute::VectorCores) ==
              ACL_DEV_ATTR_VECTOR_CORE_NUM);
static_assert(kVectorMagic == ACL_RT_BINARY_MAGIC_ELF_VECTOR_CORE);
static_assert(kMixedMagic == ACL_RT_BINARY_MAGIC_ELF_AICORE);
