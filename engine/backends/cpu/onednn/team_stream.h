#pragma once

#include <dnnl.hpp>

namespace ty::cpu::onednn {

/// The calling thread's stream, whose primitives run on its team.
const dnnl::stream& teamStream();

} // namespace ty::cpu::onednn
