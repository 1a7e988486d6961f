#pragma once

#include "engine/core/os/files.h"
#include "engine/formats/safetensors.h"
#include "engine/io/document/graph_json.h"
#include "engine/model/model.h"

/// The `.tyard` format. docs/documents.md describes it.
namespace ty {

inline constexpr int documentVersion = 1;

/// What a document says of its model. Its tensors are added to `tensors`, under names that are free there.
Json modelToJson(const Model& model, NamedTensors& tensors);

/// The nodes get `ids` in order, if there are any. The JSON library's exceptions pass through.
Model modelFromJson(const Json& json, const NamedTensors& tensors, const std::vector<NodeId>& ids = {});

Model readDocument(std::string_view content, const Path& path);

/// A weights file is named for its content. With `trustsNames`, one that is there already is not written
/// again.
void writeDocument(const Path& path, const Model& model, bool trustsNames = false);

} // namespace ty
