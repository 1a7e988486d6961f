#pragma once

#include "engine/ir/graph.h"

#include <nlohmann/json_fwd.hpp>

/// The graph as documents and the worker's messages hold it. docs/documents.md describes the form.
namespace ty {

using Json = nlohmann::ordered_json;

/// Stores a tensor somewhere else and returns its key, for which `wanted` is a readable choice.
using TensorSink = std::function<std::string(const std::string& wanted, const Tensor&)>;
using TensorSource = std::function<Tensor(const std::string& key)>;

/// The shortest decimal that reads back as the same float. JSON has no infinities, so those are text.
Json realToJson(float value);

/// A list of numbers, of symbols, and of null for unknown sizes.
Json shapeToJson(const Shape& shape);
Shape shapeFromJson(const Json& json);

/// An object with "nodes" and "weights".
Json graphToJson(const Graph& graph, const TensorSink& store);

/// The nodes get `ids` in order, or else 1, 2, 3, … Throws Error for anything but a verified graph.
Graph graphFromJson(const Json& json, const TensorSource& load, const std::vector<NodeId>& ids = {});

/// The Module or Loop that an object's "parent" names, or topLevel. Throws Error.
NodeId parentFromJson(const Graph& graph, const Json& entry);

/// JSON holds only UTF-8, while ONNX and file names hold any bytes. Broken sequences become U+FFFD.
std::string validUtf8(const std::string& text);

/// Parses with a limit on nesting. Throws Error, with the line and column.
Json parseJson(std::string_view text);

/// Throws Error unless the object's "version" is from 1 to `newest`.
void requireReadableVersion(const Json& file, int newest);

/// Its text as bytes, to be stored among tensors.
Tensor jsonAsTensor(const Json& json);

/// Calls `read`, and turns what the JSON library throws into an Error.
void readingJson(const std::function<void()>& read);

} // namespace ty
