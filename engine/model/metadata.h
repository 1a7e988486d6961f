#pragma once

#include "engine/ir/attribute.h"

#include <algorithm>

namespace ty {

/// What an ONNX file says about one of its parts, for people and other tools to read.
struct Annotation {
    std::string doc;
    std::vector<std::pair<std::string, std::string>> properties;

    /// Empty if there is none.
    std::string property(std::string_view key) const {
        const auto found = std::ranges::find(properties, key, [](const auto& entry) { return entry.first; });
        return found == properties.end() ? "" : found->second;
    }

    bool empty() const { return doc.empty() && properties.empty(); }
    bool operator==(const Annotation&) const = default;
};

/// The type that an ONNX file states for an input or output. Edits may have outdated it.
struct DeclaredType {
    Texts containers; ///< From the outside in: "optional", "sequence", or "map:" and its keys' type code.
    int element = 0;  ///< ONNX's code, or 0 if none is stated.
    std::optional<Shape> shape;
    bool operator==(const DeclaredType&) const = default;
};

/// What an imported file held besides its graph, kept so that an export can give it back.
struct Metadata {
    std::map<std::string, std::int64_t> opsets; ///< By domain.
    std::int64_t irVersion = 0;
    std::string producer;
    std::string producerVersion;
    std::string domain;
    std::int64_t modelVersion = 0;
    std::string graphName;
    std::map<std::string, std::string> functions; ///< The domain of each local function, by its name.
    Annotation model;
    Annotation graph;
    std::map<std::string, Annotation> nodes;   ///< By the name of the first output.
    std::map<std::string, Annotation> values;  ///< By input, output or initializer name.
    std::map<std::string, DeclaredType> types; ///< By the name of an input, an output or a subgraph's output.
    bool operator==(const Metadata&) const = default;
};

} // namespace ty
