#include "engine/core/os/spool.h"

#include "engine/core/error.h"

#include <algorithm>
#include <cstdlib>
#include <fcntl.h>
#include <system_error>
#include <unistd.h>

namespace ty {
namespace {

/// /tmp is often held in memory.
std::string spoolFolder() {
    const char* chosen = std::getenv("TMPDIR"); // NOLINT(concurrency-mt-unsafe): nothing sets it.
    return chosen && *chosen != '\0' ? chosen : "/var/tmp";
}

[[noreturn]] void failToSpool() {
    fail("large data is kept in {}, which failed: {}; set TMPDIR to a folder with room", spoolFolder(),
         std::generic_category().message(errno));
}

} // namespace

void Spool::append(std::span<const std::byte> bytes) {
    if (pending_.size() + bytes.size() > mostInMemory_)
        writePending();
    pending_.insert(pending_.end(), bytes.begin(), bytes.end());
}

void Spool::writePending() {
    if (!file_) {
        std::string name = spoolFolder() + "/tensoryard-XXXXXX";
        const int descriptor = ::mkostemp(name.data(), O_CLOEXEC);
        std::FILE* file = descriptor < 0 ? nullptr : ::fdopen(descriptor, "w+");
        if (!file)
            failToSpool();
        file_.reset(file, [](std::FILE* open) { std::fclose(open); });
        ::unlink(name.c_str());
    }
    if (!pending_.empty() &&
        (std::fwrite(pending_.data(), pending_.size(), 1, file_.get()) != 1 || std::fflush(file_.get()) != 0))
        failToSpool();
    bytesInFile_ += pending_.size();
    // From now on the memory only gathers writes.
    constexpr std::size_t usualWrite = std::size_t{4} << 20;
    mostInMemory_ = std::min(mostInMemory_, usualWrite);
    pending_ = std::vector<std::byte>();
}

void Spool::read(std::uint64_t offset, std::span<std::byte> target) const {
    while (!target.empty() && offset < bytesInFile_) {
        const ssize_t got =
            ::pread(::fileno(file_.get()), target.data(), target.size(), static_cast<off_t>(offset));
        if (got == 0 || (got < 0 && errno != EINTR))
            failToSpool();
        offset += std::max<ssize_t>(got, 0);
        target = target.subspan(std::max<ssize_t>(got, 0));
    }
    if (!target.empty())
        std::ranges::copy(std::span(pending_).subspan(offset - bytesInFile_, target.size()), target.begin());
}

} // namespace ty
