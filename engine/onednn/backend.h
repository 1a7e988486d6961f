#pragma once

#include "engine/runtime/backend.h"

namespace ty::onednn {

/// Plans that share one back end share their packed weights, so an edit repacks only what it changed.
std::shared_ptr<Backend> makeBackend();

std::string version();

/// The widest instruction set that oneDNN uses here.
std::string instructionSet();

} // namespace ty::onednn
