#pragma once

#include "engine/runtime/backend.h"

namespace ty::onednn {

/// Plans that share a back end share primitives and packed weights, so an edit remakes only what it changed.
std::shared_ptr<Backend> makeBackend();

std::string version();

/// The widest instruction set that oneDNN uses here.
std::string instructionSet();

} // namespace ty::onednn
