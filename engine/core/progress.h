#pragma once

#include <functional>

namespace ty {

/// Hears how much of a long job is done, from 0 to 1. It may be empty. Throwing from it cancels the job.
using Progress = std::function<void(double done)>;

} // namespace ty
