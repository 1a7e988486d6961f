#include "engine/formats/gguf.h"

#include <fstream>

namespace ty {
namespace {

constexpr std::uint64_t mostGgufHeaderBytes = std::uint64_t{64} << 20;
constexpr std::uint64_t mostGgufEntries = 1 << 16;
constexpr std::uint64_t longestGgufList = 1 << 21;

class GgufReader {
public:
    explicit GgufReader(const Path& path)
        : file_(path, std::ios::binary), size_(std::filesystem::file_size(path)) {}

    GgufHeader run() {
        if (bytes(4) != "GGUF")
            fail("it is not a GGUF file");
        if (const auto version = number<std::uint32_t>(); version != 2 && version != 3)
            fail("it has GGUF version {}, and versions 2 and 3 are supported, in little-endian order",
                 version);
        const std::uint64_t tensorCount = count(mostGgufEntries, "tensors");
        const std::uint64_t settingCount = count(mostGgufEntries, "settings");

        GgufHeader header;
        for (std::uint64_t at = 0; at < settingCount; ++at)
            addEntry(header.settings, [this] { return value(number<std::uint32_t>()); });
        for (std::uint64_t at = 0; at < tensorCount; ++at)
            addEntry(header.tensors, [this] { return tensor(); });

        const auto alignment = header.get<std::int64_t>("general.alignment", 32);
        if (alignment < 1 || std::cmp_greater(alignment, mostGgufHeaderBytes))
            fail("its alignment cannot be {}", alignment);
        for (auto& [name, each] : header.tensors)
            each.offset = std::min(each.offset, size_) + (place_ + alignment - 1) / alignment * alignment;
        return header;
    }

private:
    enum Type : std::uint8_t { U8, I8, U16, I16, U32, I32, F32, Bool, String, List, U64, I64, F64 };

    std::string bytes(std::uint64_t length) {
        if (length > size_ - place_)
            fail("it is cut short inside its header");
        if (place_ += length; place_ > mostGgufHeaderBytes)
            fail("its header is larger than {} MiB", mostGgufHeaderBytes >> 20U);
        std::string read(length, '\0');
        if (!file_.read(read.data(), std::ssize(read)))
            fail("it cannot be read");
        return read;
    }

    template <class T>
    T number() {
        T read{};
        bytes(sizeof read).copy(reinterpret_cast<char*>(&read), sizeof read);
        return read;
    }

    std::string text() { return bytes(number<std::uint64_t>()); }

    std::uint64_t count(std::uint64_t most, std::string_view things) {
        const auto stated = number<std::uint64_t>();
        if (stated > most)
            fail("it has {} {}; the limit is {}", stated, things,
                 formatCount(static_cast<std::int64_t>(most)));
        return stated;
    }

    std::int64_t integer(std::uint32_t type) {
        switch (type) {
        case U8:
        case Bool: return number<std::uint8_t>();
        case I8: return number<std::int8_t>();
        case U16: return number<std::uint16_t>();
        case I16: return number<std::int16_t>();
        case U32: return number<std::uint32_t>();
        case I32: return number<std::int32_t>();
        case U64:
        case I64: return number<std::int64_t>();
        default: fail("a value of type {} is not supported here", type);
        }
    }

    double real(std::uint32_t type) { return type == F32 ? number<float>() : number<double>(); }

    template <class Read>
    GgufValue listOf(const Read& read) {
        std::vector<decltype(read())> list;
        for (std::uint64_t left = count(longestGgufList, "entries"); left > 0; --left)
            list.push_back(read());
        return list;
    }

    GgufValue value(std::uint32_t stated) {
        const bool isList = stated == List;
        const std::uint32_t type = isList ? number<std::uint32_t>() : stated;
        const auto readWith = [&](const auto& read) { return isList ? listOf(read) : GgufValue(read()); };
        if (type == String)
            return readWith([this] { return text(); });
        if (type == F32 || type == F64)
            return readWith([&] { return real(type); });
        return readWith([&] { return integer(type); });
    }

    GgufTensor tensor() {
        constexpr std::uint32_t mostAxes = 4;
        const auto rank = number<std::uint32_t>();
        if (rank > mostAxes)
            fail("it has {} axes", rank);
        Extents extents;
        while (extents.size() < rank)
            extents.insert(extents.begin(), number<std::int64_t>());
        return {extents, number<std::uint32_t>(), number<std::uint64_t>()};
    }

    template <class Map, class Read>
    void addEntry(Map& entries, const Read& read) {
        const std::string name = text();
        if (!entries.emplace(name, withErrorContext(name, read)).second)
            fail("it has {} twice", name);
    }

    std::ifstream file_;
    std::uint64_t size_;
    std::uint64_t place_ = 0;
};

} // namespace

GgufHeader readGgufHeader(const Path& path) { return GgufReader(path).run(); }

} // namespace ty
