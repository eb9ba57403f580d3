// Layer0 for the host's compiler: the header that every `.rc` source includes.
#pragma once
#pragma GCC system_header

#include "rpu_model/ControlFlow.h"
#include "rpu_model/Intrinsics.h"

#define __rprog__
#define __local__

#define threadId (::rpu_model::currentThread())
#define blockIdx (::rpu_model::currentBlock())
#define coreId_u ((unsigned short)0)

// A warp's threads part at a branch and join again after it. The model sees
// only calls, so it has the source report its own structure. `if constexpr`
// keeps the second macro clear of the first.
#define if(...) if (::rpu_model::Branch __branch{bool(__VA_ARGS__)})
#define for(...)                                                               \
  if constexpr (::rpu_model::Loop __loop; false) {                             \
  } else                                                                       \
    for (__VA_ARGS__)                                                          \
      if constexpr (__loop.beginIteration(); false) {                          \
      } else
