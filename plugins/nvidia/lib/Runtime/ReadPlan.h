#ifndef FLAGTREE_NVIDIA_RUNTIME_READPLAN_H
#define FLAGTREE_NVIDIA_RUNTIME_READPLAN_H

#include "Plan/Plan.h"

#include <pybind11/pybind11.h>

namespace flagtree::nvidia {

/// From `metadata.launch_plan`.
Plan readPlan(const pybind11::dict &fields);

} // namespace flagtree::nvidia

#endif // FLAGTREE_NVIDIA_RUNTIME_READPLAN_H
