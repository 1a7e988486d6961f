#pragma once

#include "engine/core/os/files.h"

namespace ty::test {

/// One way in which a stranger's bytes enter the program.
struct Reader {
    std::string_view name;

    /// Reads them, and uses the result as the program would. Only Error may be thrown. `folder` is for files.
    void (*read)(std::string_view bytes, const Path& folder);
};

std::span<const Reader> readers();

/// A document's bytes are its JSON, a zero byte, and the file that the JSON calls so.
inline constexpr auto fuzzedWeightsName = "weights.safetensors";

/// A message's bytes start with one of these.
inline constexpr char requestMark = 'Q';
inline constexpr char replyMark = 'R';

} // namespace ty::test
