#pragma once

#include "engine/runtime/backend.h"
#include "engine/target/precision.h"

/// All that the rest of the engine knows of the CPU back end.
namespace ty::cpu {

/// Plans that share a back end share primitives and packed weights, so an edit remakes only what it changed.
std::shared_ptr<Backend> makeBackend();

std::string oneDnnVersion();

/// The widest instruction set that oneDNN uses here.
std::string instructionSet();

/// How many floats a vector of that instruction set holds, counting only those with a fused multiply-add.
int vectorLanes();

/// Within that instruction set.
PrecisionSupport precisionSupport();

/// Those that this CPU has and a cap can name, narrowest first.
std::vector<std::string> instructionSetCaps();

/// For the whole process, and only before it has compiled anything. Throws Error.
void capInstructionSet(const std::string& name);

} // namespace ty::cpu
