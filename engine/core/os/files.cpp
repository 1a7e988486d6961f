#include "engine/core/os/files.h"

#include "engine/core/error.h"
#include "engine/core/os/memory_limit.h"
#include "engine/core/text.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fcntl.h>
#include <fstream>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ty {
namespace {

constexpr std::uint64_t signatureBytes = 64;
constexpr auto followLinksVariable = "TENSORYARD_FOLLOW_LINKS";

[[noreturn]] void failWithErrno(std::string_view action) {
    fail("cannot {}: {}", action, std::generic_category().message(errno));
}

class Descriptor {
public:
    Descriptor(const Path& path, int flags, std::string_view action, mode_t mode = 0)
        : number_(::open(path.c_str(), flags | O_CLOEXEC, mode)) {
        if (number_ < 0)
            failWithErrno(action);
    }
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() { ::close(number_); }

    int number() const { return number_; }

private:
    int number_;
};

std::uint64_t sizeOfFile(const Path& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0)
        failWithErrno("open it");
    if (!S_ISREG(status.st_mode))
        fail("it is {}, not a file", S_ISDIR(status.st_mode) ? "a folder" : "a device or pipe");
    return static_cast<std::uint64_t>(status.st_size);
}

void writeAndFlush(const Path& path, const std::vector<std::string_view>& pieces,
                   const Path& permissionsFrom) {
    struct stat old{};
    const bool inherits = ::stat(permissionsFrom.c_str(), &old) == 0;
    const Descriptor file(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, "write it",
                          inherits ? 0600 : 0666);
    if (inherits)
        ::fchmod(file.number(), old.st_mode);
    for (std::string_view rest : pieces) {
        while (!rest.empty()) {
            const ssize_t written = ::write(file.number(), rest.data(), rest.size());
            if (written < 0 && errno != EINTR)
                failWithErrno("write it");
            rest.remove_prefix(std::max<ssize_t>(written, 0));
        }
    }
    if (::fsync(file.number()) != 0)
        failWithErrno("write it");
}

/// Writing past the limit raises SIGXFSZ, which would kill a program that uses the engine as a library.
void requireWithinSizeLimit(const std::vector<std::string_view>& pieces) {
    std::uint64_t bytes = 0;
    for (const std::string_view piece : pieces)
        bytes += piece.size();
    if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur)
        fail("cannot write it: {} is too large for the file size limit (ulimit -f) of {}",
             formatQuantity(static_cast<double>(bytes), "B"),
             formatQuantity(static_cast<double>(limit.rlim_cur), "B"));
}

/// Renaming over a device such as /dev/stdout would replace the device.
void writeToStream(const Path& path, const std::vector<std::string_view>& pieces) {
    std::ofstream stream(path, std::ios::binary | std::ios::app);
    for (const std::string_view piece : pieces)
        stream << piece;
    if (!stream.flush())
        failWithErrno("write it");
}

/// A file that is too short may be a placeholder, such as a Git LFS pointer, so this checks for those first.
[[noreturn]] void failAsCutShort(const Path& path, std::uint64_t size, std::uint64_t missing) {
    std::string start(std::min(size, signatureBytes), '\0');
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
    rejectKnownWrongFormats(start);
    fail("the file is cut short: it ends after {} bytes, and {} more are needed", size, missing);
}

std::string readUpTo(const Path& path, std::uint64_t limit) {
    const std::uint64_t size = std::min(sizeOfFile(path), limit);
    requireMemory(size, "reading it");
    std::string content(size, '\0');
    if (content.empty())
        fail("the file is empty");
    readFilePart(path, 0, std::as_writable_bytes(std::span(content)));
    return content;
}

bool isInside(const Path& file, const Path& folder) {
    const Path within = file.lexically_relative(folder);
    return !within.empty() && *within.begin() != "..";
}

bool allowsLinksOut() {
    const char* answer = std::getenv(followLinksVariable);
    return answer && std::string_view(answer) == "1";
}

} // namespace

std::string readFile(const Path& path) { return readUpTo(path, UINT64_MAX); }

std::string readFileStart(const Path& path) { return readUpTo(path, signatureBytes); }

void readFilePart(const Path& path, std::uint64_t offset, std::span<std::byte> target) {
    const std::uint64_t size = sizeOfFile(path);
    const Descriptor file(path, O_RDONLY, "open it");
    while (!target.empty()) {
        const ssize_t got =
            offset < size ? ::pread(file.number(), target.data(), target.size(), static_cast<off_t>(offset))
                          : 0;
        if (got == 0)
            failAsCutShort(path, size, target.size());
        if (got < 0 && errno != EINTR)
            failWithErrno("read it");
        offset += std::max<ssize_t>(got, 0);
        target = target.subspan(std::max<ssize_t>(got, 0));
    }
}

void replaceFile(const Path& path, const std::vector<std::string_view>& pieces, const Path& sibling) {
    std::error_code ignored;
    if (std::filesystem::is_other(path, ignored)) {
        writeToStream(path, pieces);
        return;
    }
    requireWithinSizeLimit(pieces);
    // A link stays a link: the file that it leads to is replaced.
    const Path target = realPath(path);
    const Path draft = std::format("{}.{}.part", target.string(), ::getpid());
    try {
        writeAndFlush(draft, pieces, std::filesystem::exists(target, ignored) ? target : sibling);
        if (::rename(draft.c_str(), target.c_str()) != 0)
            failWithErrno("write it");
    } catch (const Error&) {
        std::filesystem::remove(draft, ignored);
        throw;
    }
    // The rename must be on the disk before anything that relies on it.
    ::fsync(Descriptor(target.parent_path(), O_RDONLY | O_DIRECTORY, "open its folder").number());
}

std::string revisionOf(const Path& path) {
    struct stat status{};
    return ::stat(path.c_str(), &status) != 0 ? ""
                                              : std::format("{} {} {} {}", status.st_ino, status.st_size,
                                                            status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

Path realPath(const Path& path) {
    std::error_code failure;
    const Path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path, failure), failure);
    return failure ? path : real;
}

std::string extensionOf(const Path& path) { return lowerCase(path.extension().string()); }

Path fileBeside(const Path& model, const std::string& name) {
    const Path relative(name);
    if (name.empty() || name.find('\0') != std::string::npos || relative.has_root_path() ||
        std::ranges::find(relative, "..") != relative.end())
        fail("it names the file '{}', which is not inside its folder", name);
    const Path file = model.parent_path() / relative;
    const Path target = realPath(file);
    // In a Hugging Face cache, the model and its weights are both links into one other folder.
    const bool staysInside = isInside(target, realPath(model.parent_path() / ".")) ||
                             (!model.empty() && target.parent_path() == realPath(model).parent_path());
    if (!staysInside && !allowsLinksOut())
        fail("it names the file '{}', which is a link out of its folder, to {}; if you trust the model, set "
             "{}=1",
             name, target.string(), followLinksVariable);
    return file;
}

void rejectKnownWrongFormats(std::string_view content) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 8> signatures{{
        {"version https://git-lfs", "a Git LFS pointer; fetch the real file with 'git lfs pull'"},
        {"PK\x03\x04", "a zip archive, such as a PyTorch checkpoint or an .npz file"},
        {"\x89PNG", "a PNG picture"},
        {"\xff\xd8\xff", "a JPEG picture"},
        {"\x89HDF", "an HDF5 file, such as a Keras model"},
        {"%PDF", "a PDF document"},
        {"<!DOCTYPE", "a web page, perhaps from a failed download"},
        {"<html", "a web page, perhaps from a failed download"},
    }};
    for (const auto& [signature, description] : signatures) {
        if (content.starts_with(signature))
            fail("it is {}", description);
    }
}

} // namespace ty
