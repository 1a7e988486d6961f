#pragma once

#include "engine/core/os/files.h"
#include "engine/core/progress.h"

#include <memory>

namespace ty {

/// Converts a file's bytes to UTF-8 without a byte-order mark. Bytes without a mark are in `encoding`, or are
/// taken to be UTF-8 already. Throws Error if they are not valid in a marked or named encoding.
std::string decodeText(std::string_view bytes, const std::string& encoding = {});

bool isUtf8(std::string_view text);

/// What to tell someone whose text is not UTF-8.
inline constexpr std::string_view encodingAdvice =
    "the file is not in UTF-8, and does not say what it is in; save it as UTF-8, or name its encoding, as in "
    "--encoding windows-1252";

/// Text that is read from start to end, any number of times. A large file in UTF-8 stays on disk.
class TextFile {
public:
    /// Gets the text that is not used yet, and returns how many of its bytes it has used. The rest comes
    /// again with more after it. Returning `stop` ends the reading.
    using BlockReader = std::function<std::size_t(std::string_view block, bool isLast)>;
    static constexpr std::size_t stop = std::string_view::npos;

    /// These throw Error, without the file's name.
    static TextFile open(const Path& path, const std::string& encoding = {});
    static TextFile ofBytes(std::string_view bytes, const std::string& encoding = {});

    /// In bytes of UTF-8.
    std::uint64_t size() const { return size_; }

    void read(const BlockReader& reader, const Progress& progress = {}) const;

private:
    std::shared_ptr<const std::string> text_; ///< Null if it is on disk.
    Path path_;
    std::uint64_t start_ = 0;
    std::uint64_t size_ = 0;
};

} // namespace ty
