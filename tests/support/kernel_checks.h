#pragma once

#include "engine/session/session_options.h"

namespace ty::test {

/// Compares so many drawn graphs with the reference back end, each with every optimisation and again without
/// one of them. All these native kernels must have run. A gradient's is named "KERNEL backward".
void compareKernels(Graph (*draw)(std::uint64_t), int count, const Texts& kernels,
                    SessionOptions (*prepare)(SessionOptions, const Graph&) = nullptr);

} // namespace ty::test
