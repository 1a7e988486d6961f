#pragma once

#include "engine/core/os/files.h"

namespace ty {

/// The program or shared library that the engine is linked into, as an absolute path without links.
Path loadedModulePath();

} // namespace ty
