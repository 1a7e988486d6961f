#include "engine/formats/json.h"

#include "engine/core/error.h"

#include <nlohmann/json.hpp>
#include <set>

namespace ty {
namespace {

constexpr std::size_t maxJsonDepth = 64;

[[noreturn]] void failWith(const Json::exception& error) {
    const std::string_view message = error.what(); // "[json.exception.kind.number] cause"
    fail("{}", message.substr(message.find(' ') + 1));
}

/// The library's own builder has no limit on depth, and searches an object for each key that it adds.
class JsonBuilder : public Json::json_sax_t {
public:
    Json result;

    bool null() override { return add({}); }
    bool boolean(bool value) override { return add(value); }
    bool number_integer(std::int64_t value) override { return add(value); }
    bool number_unsigned(std::uint64_t value) override { return add(value); }
    bool number_float(double value, const std::string& /*text*/) override { return add(value); }
    bool string(std::string& value) override { return add(std::move(value)); }
    bool binary(binary_t& /*value*/) override { return false; }
    bool start_array(std::size_t /*size*/) override { return open(); }
    bool start_object(std::size_t /*size*/) override { return open(); }

    bool key(std::string& name) override {
        open_.back().keys.push_back(std::move(name));
        return true;
    }

    bool end_array() override { return add(close().values); }

    bool end_object() override {
        Container container = close();
        std::set<std::string_view> seen;
        Json object = Json::object();
        object.get_ref<Json::object_t&>().reserve(container.keys.size());
        for (const std::string& name : container.keys) {
            if (!seen.insert(name).second)
                fail("an object has the key '{}' twice", name);
            addNewKey(object, name, std::move(container.values[object.size()]));
        }
        return add(std::move(object));
    }

    bool parse_error(std::size_t /*place*/, const std::string& /*token*/,
                     const Json::exception& error) override {
        failWith(error);
    }

private:
    struct Container {
        std::vector<std::string> keys;
        Json::array_t values;
    };

    bool open() {
        if (open_.size() == maxJsonDepth)
            fail("it is nested more than {} levels deep", maxJsonDepth);
        open_.emplace_back();
        return true;
    }

    Container close() {
        Container container = std::move(open_.back());
        open_.pop_back();
        return container;
    }

    bool add(Json value) {
        (open_.empty() ? result : open_.back().values.emplace_back()) = std::move(value);
        return true;
    }

    std::vector<Container> open_;
};

} // namespace

std::string validUtf8(const std::string& text) {
    return Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
}

Json parseJson(std::string_view text) {
    JsonBuilder builder;
    Json::sax_parse(text, &builder);
    return std::move(builder.result);
}

void requireReadableVersion(const Json& file, int newest) {
    const Json version = file.value("version", Json());
    if (!version.is_number() || version < 1)
        fail("its format version must be a number from 1 on, not {}", version.dump());
    if (version > newest)
        fail("it has format version {}, from a newer Tensoryard; this one reads up to {}", version.dump(),
             newest);
}

Tensor jsonAsTensor(const Json& json) {
    const std::string text = json.dump(-1, ' ', false, Json::error_handler_t::replace);
    return Tensor::fromBytes(ElementType::U8, {std::ssize(text)}, asBytes(text));
}

void readingJson(const std::function<void()>& read) {
    try {
        read();
    } catch (const Json::exception& error) {
        failWith(error);
    }
}

void addNewKey(Json& object, const std::string& key, Json value) {
    if (object.is_null())
        object = Json::object();
    object.get_ref<Json::object_t&>().emplace_back(key, std::move(value));
}

} // namespace ty
