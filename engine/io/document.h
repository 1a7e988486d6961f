#pragma once

#include "engine/io/files.h"
#include "engine/io/model.h"

/// The `.tyard` format. docs/documents.md describes it.
namespace ty {

inline constexpr int documentVersion = 1;

Model readDocument(std::string_view content, const Path& path);
void writeDocument(const Path& path, const Model& model);

} // namespace ty
