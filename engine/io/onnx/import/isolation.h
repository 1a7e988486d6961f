#pragma once

#include <functional>

namespace google::protobuf {
class MessageLite;
}

namespace ty {

/// libonnx's inference, converter and function builders trust their input, and crash on some damaged models.
/// So `change` runs in a copy of this process, and only what it makes of `message` comes back. Throws Error
/// with the message of whatever it throws, or if it crashes or hangs.
void changeInIsolation(google::protobuf::MessageLite& message, const std::function<void()>& change);

} // namespace ty
