#pragma once

#include "engine/text/jinja/bounds.h"

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace ty::jinja {

/// Python's types. A View is a range or a dict's keys, values or items. An Iterator is what a filter such as
/// `map` gives: it has no length and is always true.
enum class Kind {
    Undefined,
    None,
    Bool,
    Integer,
    Text,
    List,
    Tuple,
    View,
    Iterator,
    Dict,
    Namespace,
    Loop,
    Function,
    Method,
    Macro
};

struct Object;

/// Owns nothing: it points into the syntax tree, the messages or the Heap.
struct Value {
    Kind kind = Kind::Undefined;
    std::int64_t number = 0;
    std::string_view text; ///< Valid UTF-8. It is the name of a function, a method or what is undefined.
    Object* object = nullptr;

    static Value undefined(std::string_view name) { return {Kind::Undefined, 0, name}; }
    static Value none() { return {Kind::None}; }
    static Value ofBool(bool truth) { return {Kind::Bool, truth}; }
    static Value ofInteger(std::int64_t integer) { return {Kind::Integer, integer}; }
    static Value ofText(std::string_view lasting) { return {Kind::Text, 0, lasting}; }

    bool isNumber() const { return kind == Kind::Bool || kind == Kind::Integer; }
    bool isListOrTuple() const { return kind == Kind::List || kind == Kind::Tuple; }
    bool isTrue() const;
    std::string_view typeName() const;

    /// These throw Error for a value of another type.
    std::int64_t asInteger() const;
    std::string_view asText() const;
    void requireDefined() const;
};

using Values = std::vector<Value>;

struct Object {
    Values items;             ///< A method's only item is its owner.
    Values keys;              ///< In a dict or namespace, one for each item
    std::size_t position = 0; ///< A loop's current item. In an iterator it is 1 after use.

    /// Adds a running loop's next item, if there is one.
    std::function<bool()> fetchItem;
};

/// Owns what one rendering makes, and counts its cost. All is freed together at the end, so cycles cannot
/// leak and deep values need no recursion.
class Heap {
public:
    Value text(std::string content);
    Value make(Kind kind, Values items = {});

    void countSteps(std::size_t steps = 1);
    void countReading(std::string_view content) { countSteps(1 + content.size() / bytesPerStep); }
    void countBytes(std::size_t bytes);
    [[nodiscard]] Descent descend();

private:
    std::deque<std::string> texts_;
    std::deque<Object> objects_;
    std::size_t steps_ = 0;
    std::size_t bytes_ = 0;
    std::size_t depth_ = 0;
};

void requireTextSize(std::size_t bytes);
void requireItemCount(std::size_t count);

/// Appends within the limit on a text's size.
void appendText(std::string& text, std::string_view more);

bool areEqual(Heap& heap, const Value& left, const Value& right);
bool isLess(Heap& heap, const Value& left, const Value& right);

/// For a dict or namespace. `findItem` gives null for a missing key.
Value* findItem(Heap& heap, const Value& owner, const Value& key);
void setItem(Heap& heap, const Value& owner, const Value& key, const Value& item);

/// What a `for` visits.
Values itemsOf(Heap& heap, const Value& value);

/// A dict's (key, value) tuples.
Values pairsOf(Heap& heap, const Value& dict);

std::int64_t lengthOf(Heap& heap, const Value& value);

} // namespace ty::jinja
