#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <vector>

namespace ty {

/// Bytes that are appended once and then read in any order. When they outgrow `mostInMemory`, they move to a
/// file without a name in $TMPDIR or /var/tmp, so they may be larger than memory. Throws Error.
class Spool {
public:
    explicit Spool(std::size_t mostInMemory = std::size_t{64} << 20) : mostInMemory_(mostInMemory) {}

    void append(std::span<const std::byte> bytes);
    std::uint64_t size() const { return bytesInFile_ + pending_.size(); }

    /// Any thread may call it while nothing is appended.
    void read(std::uint64_t offset, std::span<std::byte> target) const;

private:
    void writePending();

    std::size_t mostInMemory_;
    std::vector<std::byte> pending_; ///< What follows the bytes in the file.
    std::uint64_t bytesInFile_ = 0;
    std::shared_ptr<std::FILE> file_;
};

} // namespace ty
