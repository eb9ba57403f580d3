// torch_npu hands its operations to a thread that submits them in order.

#ifndef FLAGTREE_ASCEND_RUNTIME_TASKQUEUE_H
#define FLAGTREE_ASCEND_RUNTIME_TASKQUEUE_H

#include <functional>

namespace flagtree::ascend {

/// Whether the torch_npu that is loaded takes tasks from other libraries.
bool hasTaskQueue();

/// Queues `task` for the current stream. If it throws, its message is printed,
/// and torch_npu raises an error at a later call.
void enqueue(std::function<void()> task);

} // namespace flagtree::ascend

#endif // FLAGTREE_ASCEND_RUNTIME_TASKQUEUE_H
