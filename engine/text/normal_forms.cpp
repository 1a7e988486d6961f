#include "engine/text/normal_forms.h"

#include "engine/text/character_classes.h"

#include <unicode/normalizer2.h>
#include <vector>

namespace ty::tokenizing {
namespace {

constexpr int normalFormsVersion = 9;

const icu::Normalizer2& icuNormalizer(bool isCompatibility) {
    UErrorCode status = U_ZERO_ERROR;
    const icu::Normalizer2* normalizer = isCompatibility ? icu::Normalizer2::getNFKCInstance(status)
                                                         : icu::Normalizer2::getNFCInstance(status);
    if (U_FAILURE(status))
        fail("Unicode's normal forms are not available: {}", u_errorName(status));
    return *normalizer;
}

/// Takes only the tables from ICU, whose own ordering of marks costs the square of their number.
class NormalFormWriter {
public:
    NormalFormWriter(NormalForm form, std::size_t leadCodes, PieceWriter& writer)
        : tables_(icuNormalizer(form == NormalForm::Nfkc || form == NormalForm::Nfkd)),
          composes_(form == NormalForm::Nfc || form == NormalForm::Nfkc),
          leadCodes_(leadCodes),
          writer_(writer) {}

    void add(char32_t code) {
        icu::UnicodeString parts;
        if (code < 0x80 || !isInUnicode(code, normalFormsVersion)) {
            // Neither kind composes with what comes before it.
            flush();
            pending_.push_back({static_cast<UChar32>(code), 0, 1});
        } else if (tables_.getDecomposition(static_cast<UChar32>(code), parts)) {
            for (std::int32_t i = 0; i < parts.length(); i = parts.moveIndex32(i, 1))
                addDecomposed(parts.char32At(i), i == 0 ? 1 : 0);
        } else {
            addDecomposed(static_cast<UChar32>(code), 1);
        }
    }

    void flush() {
        settle();
        write();
    }

private:
    struct Character {
        UChar32 code;
        std::uint8_t combiningClass;
        std::uint8_t sources; ///< How many characters of the input it accounts for
    };

    void addDecomposed(UChar32 code, std::uint8_t sources) {
        const Character next{code, tables_.getCombiningClass(code), sources};
        if (next.combiningClass == 0) {
            settle();
            if (composes_ && pending_.size() == 1 && composeWithStarter(next))
                return;
            write();
        }
        pending_.push_back(next);
    }

    /// Orders the marks, and composes them with their starter.
    void settle() {
        if (pending_.size() < 2)
            return;
        if (!std::ranges::is_sorted(pending_, {}, &Character::combiningClass))
            std::ranges::stable_sort(pending_, {}, &Character::combiningClass);
        if (!composes_)
            return;
        std::size_t kept = 1;
        for (std::size_t i = 1; i < pending_.size(); ++i) {
            const bool isBlocked = pending_[kept - 1].combiningClass == pending_[i].combiningClass;
            if (isBlocked || !composeWithStarter(pending_[i]))
                pending_[kept++] = pending_[i];
        }
        pending_.resize(kept);
    }

    bool composeWithStarter(Character next) {
        Character& starter = pending_.front();
        const UChar32 composite = tables_.composePair(starter.code, next.code);
        if (composite < 0 || !isInUnicode(composite, normalFormsVersion))
            return false;
        starter.code = composite;
        starter.sources += next.sources;
        return true;
    }

    void write() {
        for (const Character& character : pending_) {
            const bool isLead =
                leadCodes_ > 0 && (character.sources > 0 ? sources_ < leadCodes_ : sources_ <= leadCodes_);
            writer_.add(static_cast<char32_t>(character.code), isLead);
            sources_ += character.sources;
        }
        pending_.clear();
    }

    const icu::Normalizer2& tables_;
    bool composes_;
    std::size_t leadCodes_;
    PieceWriter& writer_;
    std::size_t sources_ = 0;
    std::vector<Character> pending_; ///< At most one starter, and the marks after it
};

} // namespace

void writeNormalForm(NormalForm form, Piece piece, PieceWriter& writer) {
    NormalFormWriter normalised(form, countCodes(piece.text.substr(0, piece.leadBytes)), writer);
    for (std::size_t position = 0; position < piece.text.size();)
        normalised.add(takeCode(piece.text, position));
    normalised.flush();
}

} // namespace ty::tokenizing
