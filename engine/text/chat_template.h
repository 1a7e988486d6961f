#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace ty {

namespace jinja {
struct SyntaxTree;
}

struct ChatMessage {
    std::string role;
    std::string content;
};

/// Turns a conversation into a model's prompt, as `apply_chat_template` of Hugging Face's transformers does.
/// The source need not be trusted: jinja/bounds.h has its limits. Threads may share one template.
class ChatTemplate {
public:
    /// Throws Error, with the line, for bad syntax and for a construct that is not supported, which it names.
    /// A method, and a filter, test or operator under an `if`, is refused only when `render` reaches it,
    /// because many templates have branches for tools that a plain chat never takes.
    explicit ChatTemplate(std::string_view source);

    /// Ends with the assistant's turn begun (add_generation_prompt). `specialTokens` are such as bos_token.
    /// Throws Error.
    std::string render(std::span<const ChatMessage> messages,
                       const std::map<std::string, std::string>& specialTokens) const;

private:
    std::shared_ptr<const jinja::SyntaxTree> tree_;
};

} // namespace ty
