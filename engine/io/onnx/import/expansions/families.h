#pragma once

#include "engine/io/onnx/import/expansions/body_builder.h"
#include "engine/ir/foreign_domains.h"

namespace ty::expansions {

struct Expansion {
    std::string_view type;
    std::string_view inputs; ///< Their names, separated by spaces.
    void (*build)(BodyBuilder&) = nullptr;
    std::string_view domain = microsoftDomain;
};

using Expansions = std::vector<Expansion>;

Expansions fusedLayers();
Expansions norms();
Expansions attention();
Expansions rotaryEmbedding();
Expansions staticallyQuantised();
Expansions dynamicallyQuantised();
Expansions optimizers();

/// Adds the node's input of this name to `value`, if it has that input.
inline std::string plusOptional(BodyBuilder& body, const std::string& value, const std::string& input) {
    return body.has(input) ? body.add("Add", {value, body.input(input)}) : value;
}

/// The names of a tensor of 8-bit integers, its scale and its zero point. The last may be empty.
struct Quantised {
    std::string bytes;
    std::string scale;
    std::string zero;
};

/// The node's inputs `name`, `name`_scale and `name`_zero_point.
inline Quantised quantisedInput(BodyBuilder& body, const std::string& name) {
    return {body.input(name), body.input(name + "_scale"), body.optionalInput(name + "_zero_point")};
}

inline std::string dequantised(BodyBuilder& body, const Quantised& value,
                               const BodyAttributes& attributes = {}) {
    return body.add("DequantizeLinear", {value.bytes, value.scale, value.zero}, attributes);
}

/// The product as floats, in the form that the back end runs as one int8 primitive.
std::string integerProduct(BodyBuilder& body, const Quantised& left, const Quantised& right);

} // namespace ty::expansions
