#pragma once

#include <functional>

namespace google::protobuf {
class MessageLite;
}

namespace ty {

/// libonnx's inference, converter and function builders trust their input, and crash on some damaged models.
/// So `change` runs in a forked child process, and only its changes to `message` come back. Throws Error if
/// `change` throws, crashes or hangs.
void changeInIsolation(google::protobuf::MessageLite& message, const std::function<void()>& change);

} // namespace ty
