#pragma once

#include "engine/io/document/graph_json.h"
#include "engine/model/metadata.h"

/// The "metadata" of a document. docs/documents.md describes the form.
namespace ty {

Json metadataToJson(const Metadata& metadata);

/// Throws Error.
Metadata metadataFromJson(const Json& json);

} // namespace ty
