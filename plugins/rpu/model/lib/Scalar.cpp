// Intrinsics on scalars.

#include "Half.h"
#include "Thread.h"

#include <algorithm>

using namespace rpu_model;

unsigned short rpu_model::toHalf(float value) { return narrow(value); }

unsigned short rpu::bmsk(int first, int count, Site site) {
  if (first != 0 || count < 0 || count > kLanes)
    Thread::begin("bmsk", site)
        .fault("public code shows only bmsk(0, 0 to 16), not bmsk(%d, %d)",
               first, count);
  return (1u << count) - 1;
}

unsigned short rpu::sumint(unsigned short value, Site site) {
  const auto &values = Thread::begin("sumint", site).exchange({value})[0];
  return *std::min_element(values.begin(), values.end());
}

int rpu::sselt(int value, int source, Site site) {
  Thread &thread = Thread::begin("sselt", site);
  if (source != 0)
    thread.fault("public code shows only thread 0 as the source");
  return int(thread.exchange({uint32_t(value)})[0][source]);
}
