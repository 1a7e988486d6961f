#pragma once

#include "engine/session/recording.h"

namespace ty {

/// Views trust a profile's indices and figures as they do the worker's. Throws Error where a file's cannot
/// be.
void checkRecording(const Recording& recording);

} // namespace ty
