#pragma once

#include <functional>

namespace ty {

/// A callback that receives the finished fraction of a long job, from 0 to 1. It may be empty. Throwing from
/// it cancels the job.
using Progress = std::function<void(double done)>;

} // namespace ty
