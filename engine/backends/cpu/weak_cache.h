#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <variant>

namespace ty::cpu {

/// Objects that are costly to make, found by a name and then by comparing keys. An entry lasts as long as a
/// plan or a program uses it. A thread that asks for an object while another makes it waits for that one.
template <class T, class Key = std::monostate>
class WeakCache {
public:
    template <class Make>
    std::shared_ptr<const T> get(const std::string& name, const Key& key, const Make& make) {
        const std::scoped_lock lock(mutex_);
        for (auto [entry, end] = entries_.equal_range(name); entry != end; ++entry) {
            if (auto alive = entry->second.object.lock(); alive && entry->second.key == key)
                return alive;
        }
        std::shared_ptr<const T> made = make();
        entries_.emplace(name, Entry{key, made});
        ++madeCount_;
        // Waiting until the table has doubled keeps the cost of each insertion constant.
        if (entries_.size() > 2 * sizeAfterSweep_) {
            std::erase_if(entries_, [](const auto& entry) { return entry.second.object.expired(); });
            sizeAfterSweep_ = entries_.size();
        }
        return made;
    }

    std::int64_t madeCount() const { return madeCount_; }

private:
    struct Entry {
        Key key;
        std::weak_ptr<const T> object;
    };

    std::mutex mutex_;
    std::unordered_multimap<std::string, Entry> entries_;
    std::size_t sizeAfterSweep_ = 0;
    std::atomic<std::int64_t> madeCount_ = 0;
};

} // namespace ty::cpu
