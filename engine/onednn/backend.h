#pragma once

#include "engine/runtime/backend.h"

namespace ty::onednn {

/// Plans that share one back end share their primitives and packed weights, so an edit makes only what it
/// changed.
std::shared_ptr<Backend> makeBackend();

std::string version();

/// The widest instruction set that oneDNN uses here.
std::string instructionSet();

} // namespace ty::onednn
