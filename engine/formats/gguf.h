#pragma once

#include "engine/core/error.h"
#include "engine/core/os/files.h"
#include "engine/core/shape.h"
#include "engine/core/text.h"

#include <map>
#include <variant>

/// GGUF, the format of llama.cpp: settings and tensors, without a graph.
namespace ty {

using GgufValue =
    std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>, std::vector<double>, Texts>;

struct GgufTensor {
    Extents extents; ///< The last axis is contiguous.
    std::uint32_t type = 0;
    std::uint64_t offset = 0; ///< From the start of the file. It may lie beyond the end.
};

struct GgufHeader {
    std::map<std::string, GgufValue, std::less<>> settings;
    std::map<std::string, GgufTensor> tensors;

    /// Without a fallback, it throws Error if the setting is missing.
    template <class T>
    T get(std::string_view key, std::optional<T> fallback = {}) const {
        const auto found = settings.find(key);
        if (found == settings.end() && fallback)
            return *fallback;
        const T* value = found == settings.end() ? nullptr : std::get_if<T>(&found->second);
        if (!value)
            fail("its setting {} is {}", key,
                 found == settings.end() ? "missing" : "of another type than expected");
        return *value;
    }
};

GgufHeader readGgufHeader(const Path& path);

} // namespace ty
