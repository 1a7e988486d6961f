#pragma once

#include "engine/formats/json.h"
#include "engine/generate/generation.h"

/// What the command and the library read for a generation, and report of it.
namespace ty {

/// The content of a sound file, for GenerateJob::sound. Throws Error, naming the file.
std::string readSpeech(const Path& path);

/// Returns the JSON format that docs/generating.md documents. Scripts depend on it.
Json toJson(const Generation& result);

/// Why the text was cut short. Empty if it was not.
std::string describeEarlyEnd(const GenerateJob& job, const Generation& result);

} // namespace ty
