#pragma once

#include "engine/ir/precision.h"
#include "engine/runtime/backend.h"

namespace ty::onednn {

/// Plans that share a back end share primitives and packed weights, so an edit remakes only what it changed.
std::shared_ptr<Backend> makeBackend();

std::string version();

/// The widest instruction set that oneDNN uses here.
std::string instructionSet();

/// Within that instruction set.
NarrowAbilities narrowAbilities();

/// Those that this CPU has and a cap can name, narrowest first.
std::vector<std::string> instructionSetCaps();

/// For the whole process, and only before it has compiled anything. Throws Error.
void capInstructionSet(const std::string& name);

} // namespace ty::onednn
