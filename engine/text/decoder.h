#pragma once

#include "engine/core/text.h"
#include "engine/formats/json.h"

namespace ty::tokenizing {

/// Turns tokens back into text.
class Decoder {
public:
    /// Rewrites the tokens, which together may become at most `allowed` bytes long.
    using Step = std::function<void(Texts& tokens, std::size_t allowed)>;

    Decoder() = default;

    /// Accepts a type that is not supported, because encoding does not need it. `decode` then throws Error.
    explicit Decoder(const Json& component);

    std::string decode(Texts tokens) const;

private:
    std::vector<Step> steps_;
    std::string_view separator_;
};

} // namespace ty::tokenizing
