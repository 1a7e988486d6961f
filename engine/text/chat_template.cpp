#include "engine/text/chat_template.h"

#include "engine/text/jinja/interpreter.h"
#include "engine/text/utf8.h"

namespace ty {

ChatTemplate::ChatTemplate(std::string_view source)
    : tree_(std::make_shared<const jinja::SyntaxTree>(jinja::parse(source))) {}

std::string ChatTemplate::render(std::span<const ChatMessage> messages,
                                 const std::map<std::string, std::string>& specialTokens) const {
    using jinja::Value;
    const auto checked = [](std::string_view text, std::string_view subject) {
        jinja::requireTextSize(text.size());
        if (tokenizing::findInvalidUtf8(text))
            fail("{} is not valid UTF-8", subject);
        return Value::ofText(text);
    };
    jinja::Heap heap;
    jinja::Values conversation;
    for (const ChatMessage& message : messages) {
        const Value entry = heap.make(jinja::Kind::Dict);
        setItem(heap, entry, Value::ofText("role"), checked(message.role, "a message's role"));
        setItem(heap, entry, Value::ofText("content"), checked(message.content, "a message"));
        conversation.push_back(entry);
    }
    jinja::Variables variables{{"messages", heap.make(jinja::Kind::List, std::move(conversation))},
                               {"tools", Value::none()},
                               {"documents", Value::none()},
                               {"add_generation_prompt", Value::ofBool(true)}};
    for (const auto& [name, token] : specialTokens)
        variables.emplace(name, checked(token, name));
    return jinja::render(*tree_, heap, std::move(variables));
}

} // namespace ty
