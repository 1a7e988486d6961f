#include "engine/text/jinja/printing.h"

#include "engine/text/utf8.h"

#include <algorithm>
#include <numeric>
#include <unicode/uchar.h>

namespace ty::jinja {
namespace {

/// Writes Python's `repr` or JSON.
class Printer {
public:
    explicit Printer(Heap& heap) : heap_(heap) {}

    Value finish() { return heap_.text(std::move(text_)); }

    void writeRepr(const Value& value) {
        const Descent descent = heap_.descend();
        switch (value.kind) {
        case Kind::Undefined: return write("Undefined");
        case Kind::None: return write("None");
        case Kind::Bool: return write(value.isTrue() ? "True" : "False");
        case Kind::Integer: return write(std::to_string(value.number));
        case Kind::Text: return writeQuoted(value.text);
        case Kind::List: return writeReprItems(value, "[", "]");
        case Kind::Tuple: return writeReprItems(value, "(", value.object->items.size() == 1 ? ",)" : ")");
        case Kind::Dict: return writeReprItems(value, "{", "}");
        default: fail("printing {} is not supported", value.typeName());
        }
    }

    void writeJson(const Value& value, const JsonStyle& style, std::size_t level) {
        const Descent descent = heap_.descend();
        switch (value.kind) {
        case Kind::None: return write("null");
        case Kind::Bool: return write(value.isTrue() ? "true" : "false");
        case Kind::Integer: return write(std::to_string(value.number));
        case Kind::Text: return writeJsonString(value.text, style.isAscii);
        case Kind::List:
        case Kind::Tuple:
        case Kind::Dict: return writeJsonItems(value, style, level);
        default: fail("{} cannot be written as JSON", value.typeName());
        }
    }

private:
    void write(std::string_view more) { appendText(text_, more); }

    void writeEscape(char letter, char32_t code, int digits) {
        heap_.countSteps();
        write(std::format("\\{}{:0{}x}", letter, std::uint32_t{code}, digits));
    }

    void writeReprItems(const Value& value, std::string_view opening, std::string_view closing) {
        write(opening);
        for (std::size_t i = 0; i < value.object->items.size(); ++i) {
            write(i == 0 ? "" : ", ");
            if (value.kind == Kind::Dict) {
                writeRepr(value.object->keys[i]);
                write(": ");
            }
            writeRepr(value.object->items[i]);
        }
        write(closing);
    }

    void writeQuoted(std::string_view text) {
        const bool prefersDouble =
            text.find('\'') != std::string_view::npos && text.find('"') == std::string_view::npos;
        const char quote = prefersDouble ? '"' : '\'';
        text_ += quote;
        for (std::size_t position = 0; position < text.size();) {
            const std::size_t start = position;
            const char32_t code = tokenizing::takeCode(text, position);
            if (text[start] == quote || code == '\\')
                write(std::string{'\\', text[start]});
            else if (code == '\n' || code == '\r' || code == '\t')
                write(code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t");
            else if (code == ' ' ||
                     (U_GET_GC_MASK(static_cast<UChar32>(code)) & (U_GC_C_MASK | U_GC_Z_MASK)) == 0)
                write(text.substr(start, position - start));
            else if (code <= 0xFF)
                writeEscape('x', code, 2);
            else
                writeEscape(code <= 0xFFFF ? 'u' : 'U', code, code <= 0xFFFF ? 4 : 8);
        }
        text_ += quote;
    }

    void writeJsonString(std::string_view text, bool isAscii) {
        constexpr std::string_view escaped = "\"\\\b\f\n\r\t";
        constexpr std::string_view letters = "\"\\bfnrt";
        write("\"");
        for (std::size_t position = 0; position < text.size();) {
            const std::size_t start = position;
            const char32_t code = tokenizing::takeCode(text, position);
            if (const std::size_t index = escaped.find(text[start]); index != std::string_view::npos) {
                write(std::string{'\\', letters[index]});
            } else if (code >= ' ' && (!isAscii || code <= '~')) {
                write(text.substr(start, position - start));
            } else if (code <= 0xFFFF) {
                writeEscape('u', code, 4);
            } else {
                writeEscape('u', 0xD800 + ((code - 0x10000) >> 10U), 4);
                writeEscape('u', 0xDC00 + (code & 0x3FFU), 4);
            }
        }
        write("\"");
    }

    void breakLine(const JsonStyle& style, std::size_t level) {
        if (!style.indent)
            return;
        heap_.countSteps(level);
        write("\n");
        for (std::size_t i = 0; i < level; ++i)
            write(*style.indent);
    }

    void writeJsonItems(const Value& value, const JsonStyle& style, std::size_t level) {
        const bool isDict = value.kind == Kind::Dict;
        const Values& keys = value.object->keys;
        std::vector<std::size_t> order(value.object->items.size());
        std::iota(order.begin(), order.end(), 0);
        if (isDict && style.sortsKeys)
            std::ranges::sort(order,
                              [&](std::size_t a, std::size_t b) { return isLess(heap_, keys[a], keys[b]); });
        write(isDict ? "{" : "[");
        for (const std::size_t i : order) {
            write(i == order[0] ? "" : style.comma);
            breakLine(style, level + 1);
            if (isDict) {
                const std::string_view quote = keys[i].kind == Kind::Text ? "" : "\"";
                write(quote);
                writeJson(keys[i], style, level);
                write(quote);
                write(style.colon);
            }
            writeJson(value.object->items[i], style, level + 1);
        }
        if (!order.empty())
            breakLine(style, level);
        write(isDict ? "}" : "]");
    }

    Heap& heap_;
    std::string text_;
};

} // namespace

std::string_view toText(Heap& heap, const Value& value) {
    if (value.kind == Kind::Undefined)
        return "";
    if (value.kind == Kind::Text)
        return value.text;
    Printer printer(heap);
    printer.writeRepr(value);
    return printer.finish().text;
}

Value toJson(Heap& heap, const Value& value, const JsonStyle& style) {
    Printer printer(heap);
    printer.writeJson(value, style, 0);
    return printer.finish();
}

} // namespace ty::jinja
