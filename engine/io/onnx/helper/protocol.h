#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <vector>

/// What the engine and the ONNX helper say to each other. The helper links nothing of the engine, so all of
/// it is in this header.
namespace ty {

/// The helper writes this as it starts. The number changes with the protocol.
inline constexpr std::string_view onnxHelperGreeting = "Tensoryard's ONNX helper 1\n";

/// The host gives up on an answer after this long.
inline constexpr int onnxHelperTimeoutSeconds = 120;

/// A frame's kind says what its parts are. Those that are not text are serialised messages.
enum class OnnxFrameKind : std::uint8_t {
    InferTypes,    ///< A model. The answer is a graph with only inputs, outputs and value_info.
    Convert,       ///< A model, and an opset as text. The answer is a model.
    BuildFunction, ///< A node, its opset as text, and a type for each input. The answer is a function.
    Check,         ///< A model, and the type that stands in for those of its inputs and outputs.
    Answer,        ///< One part, which is empty for a Check.
    Refusal,       ///< The text of what libonnx threw.
};

struct OnnxFrame {
    OnnxFrameKind kind{};
    std::vector<std::string> parts;
};

/// Writes the kind and the number of parts, and then each part after its length.
inline void writeOnnxFrame(const OnnxFrame& frame, const std::function<void(std::string_view)>& write) {
    const auto writeNumber = [&](std::uint32_t number) {
        write({reinterpret_cast<const char*>(&number), sizeof number});
    };
    writeNumber(static_cast<std::uint32_t>(frame.kind));
    writeNumber(frame.parts.size());
    for (const std::string& part : frame.parts) {
        writeNumber(part.size());
        write(part);
    }
}

/// `read` gives as many bytes as it is asked for, or fewer if the stream ends. The frame is then empty.
inline std::optional<OnnxFrame> readOnnxFrame(const std::function<std::string(std::size_t)>& read) {
    const auto readNumber = [&](std::uint32_t& number) {
        const std::string bytes = read(sizeof number);
        std::memcpy(&number, bytes.data(), bytes.size());
        return bytes.size() == sizeof number;
    };
    std::uint32_t kind = 0;
    std::uint32_t count = 0;
    if (!readNumber(kind) || kind > static_cast<std::uint32_t>(OnnxFrameKind::Refusal) || !readNumber(count))
        return std::nullopt;
    OnnxFrame frame{static_cast<OnnxFrameKind>(kind)};
    for (std::uint32_t length = 0; frame.parts.size() < count;) {
        if (!readNumber(length) || frame.parts.emplace_back(read(length)).size() != length)
            return std::nullopt;
    }
    return frame;
}

} // namespace ty
