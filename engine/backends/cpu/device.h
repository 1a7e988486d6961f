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

/// The number of floats in a vector of that instruction set: 16 for AVX-512, 8 for AVX2, and otherwise 4.
int vectorLanes();

/// The support for bf16 and int8 in the instruction set that oneDNN uses.
PrecisionSupport precisionSupport();

/// The names that capInstructionSet accepts on this CPU, narrowest first.
std::vector<std::string> instructionSetCaps();

/// Limits the instruction set for the whole process. Call it before anything is compiled. Throws Error.
void capInstructionSet(const std::string& name);

} // namespace ty::cpu
