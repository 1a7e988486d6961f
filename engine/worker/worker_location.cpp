#include "engine/worker/worker_location.h"

#include "engine/core/error.h"

#include <algorithm>
#include <cstring>

namespace ty {
namespace {

/// Whether the word has only letters, digits, underscores and `others`, plus dots and hyphens after the first
/// character.
bool isMadeOf(std::string_view word, std::string_view others) {
    const std::string first =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_" + std::string(others);
    return word.find_first_of(first) == 0 && word.find_first_not_of(first + ".-") == std::string_view::npos;
}

} // namespace

void checkHost(std::string_view host) {
    const std::size_t at = host.find('@');
    const bool hasUser = at != std::string_view::npos;
    if ((hasUser && !isMadeOf(host.substr(0, at), "")) || !isMadeOf(host.substr(hasUser ? at + 1 : 0), ":"))
        fail("'{}' is not a host. Give a name from your ssh configuration, HOST or USER@HOST; ports and keys "
             "belong in that configuration",
             host);
}

Texts WorkerLocation::commandLine(const std::string& program) const {
    Texts words{isRemote() ? "tensoryard" : program, "worker"};
    if (!instructionSet.empty())
        words.push_back("--isa=" + instructionSet);
    if (!isRemote())
        return words;
    checkHost(host);
    // Nobody could answer a prompt, a terminal would mangle the frames, and a silent link must count as lost.
    return {"ssh",
            "-T",
            "-oBatchMode=yes",
            "-oClearAllForwardings=yes",
            "-oConnectTimeout=10",
            "-oServerAliveInterval=5",
            "--",
            host,
            R"(env PATH="$PATH:$HOME/.local/bin" )" + join(words, " ")};
}

std::string WorkerLocation::describeExit(bool wasKilled, int code, std::string_view errorOutput) const {
    constexpr int commandNotFound = 127;
    constexpr std::size_t mostQuoted = 600;
    if (wasKilled)
        return lowerCase(::strsignal(code));
    if (isRemote() && code == commandNotFound)
        return "tensoryard is not on its PATH, nor in ~/.local/bin";
    const std::string said =
        join(split(trimmed(errorOutput.substr(errorOutput.size() - std::min(errorOutput.size(), mostQuoted))),
                   '\n'),
             " ");
    return said.empty() ? std::format("exit status {}", code) : said;
}

} // namespace ty
