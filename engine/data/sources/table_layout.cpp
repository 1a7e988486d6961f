#include "engine/data/sources/table_layout.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/data/inputs/column_encoding.h"
#include "engine/formats/csv_numbers.h"
#include "engine/ops/control/preparation.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

constexpr std::array usualLabelNames{"label", "labels", "target", "class", "y"};

/// Fewer rows say nothing of what a column holds.
constexpr std::size_t leastRowsToJudge = 8;

class ColumnChooser {
public:
    ColumnChooser(const CsvSheet& sheet, const DataRequest& request, const TableLayout* training)
        : sheet_(sheet), request_(request), training_(training), layout_{sheet.width()} {
        const auto* shape = attributeOf<Shape>(request.model.inputs[0], "shape");
        if (const Shape sample =
                shape && !shape->empty() ? Shape(shape->begin() + 1, shape->end()) : Shape{Dim()};
            isConcrete(sample))
            featureCount_ = elementCount(toExtents(sample));
        if (const TableEncoding encoding = tableEncodingOf(request.model.inputs[0]); !encoding.empty())
            featureCount_ = std::ssize(encoding);
    }

    TableLayout run() && {
        const bool hasHeader = !sheet_.header().empty();
        if (training_ && training_->width == sheet_.width() &&
            (!hasHeader || training_->featureNames.empty())) {
            layout_.features = training_->features;
            layout_.label = training_->label;
            layout_.holdsText = training_->holdsText;
            return std::move(layout_);
        }
        listUsableColumns();
        const Texts names = wantedNames();
        if (!names.empty())
            takeByName(names);
        layout_.label = statedLabel();
        if (layout_.label)
            std::erase(rest_, *layout_.label);
        layout_.holdsText = holdsText();
        if (names.empty() && layout_.holdsText)
            takeTexts();
        else if (names.empty())
            takeByPosition();
        if (layout_.features.empty())
            fail("it needs rows with a label and at least one number");
        if (hasHeader)
            noteNames();
        return std::move(layout_);
    }

private:
    /// A test part may lack a column that its training part has.
    std::optional<std::size_t> requireColumn(const std::string& wanted) const {
        const std::optional<std::size_t> column = columnCalled(sheet_, wanted);
        if (!column && !training_)
            fail("it has no column '{}'; give a number from 1 to {}{}{}", wanted, sheet_.width(),
                 sheet_.header().empty() ? "" : ", or one of ", sheet_.describeHeader());
        return column;
    }

    /// Pandas writes its index under no name, and calls that "Unnamed: 0" when it reads it back.
    void listUsableColumns() {
        std::set<std::optional<std::size_t>> ignored;
        for (const std::string& name : request_.choices.columns.ignored)
            ignored.insert(requireColumn(name));
        for (std::size_t column = 0; column < sheet_.width(); ++column) {
            const bool isIndex =
                !sheet_.header().empty() && rest_.empty() &&
                (sheet_.header()[column].empty() || sheet_.header()[column].starts_with("Unnamed: "));
            const bool isMargin =
                rest_.empty() && std::ranges::all_of(sheet_.someRows(), [&](const CsvRow& row) {
                    return row.cells[column].empty();
                });
            if (!isIndex && !isMargin && !ignored.contains(column))
                rest_.push_back(column);
        }
    }

    /// A model that is trained on a table with none of its columns takes on the new ones.
    Texts wantedNames() const {
        const auto* own = attributeOf<Texts>(request_.model.inputs[0], "columns");
        const Texts names = training_ ? training_->featureNames : own ? *own : Texts();
        const bool startsAfresh =
            !training_ && request_.purpose == DataPurpose::Training &&
            std::ranges::none_of(names, [&](const auto& name) { return sheet_.find(name).has_value(); });
        const bool choosesTexts = !training_ && !request_.choices.columns.texts.empty();
        return sheet_.header().empty() || startsAfresh || choosesTexts ? Texts() : names;
    }

    void takeByName(const Texts& names) {
        layout_.features = sheet_.require(names);
        const std::set taken(layout_.features.begin(), layout_.features.end());
        if (std::erase_if(rest_, [&](std::size_t column) { return taken.contains(column); }) < taken.size())
            fail("a column that is to be ignored is one that the model takes");
    }

    std::optional<std::size_t> statedLabel() const {
        if (training_ && !training_->labelName.empty() && !sheet_.header().empty())
            return sheet_.find(training_->labelName);
        if (const std::string& wanted = request_.choices.columns.label; !wanted.empty()) {
            const std::optional<std::size_t> column = requireColumn(wanted);
            if (column && std::ranges::count(rest_, *column) == 0)
                fail("{} cannot be the label: it only numbers the rows, is ignored, or is one of the model's "
                     "inputs",
                     sheet_.describe(*column));
            return column;
        }
        Texts names(usualLabelNames.begin(), usualLabelNames.end());
        if (!request_.model.label.empty())
            names.insert(names.begin(), request_.model.label);
        // If there is a column x, a column y that is not last may be a coordinate rather than the label.
        if (sheet_.find("x") && rest_.size() > 2 && sheet_.find("y") && sheet_.find("y") != rest_.back())
            names.pop_back();
        for (const std::string& name : names) {
            if (const std::optional<std::size_t> column = sheet_.find(name);
                column && std::ranges::count(rest_, *column) > 0)
                return column;
        }
        return std::nullopt;
    }

    bool holdsWords(std::size_t column) const { return kindOfColumn(sheet_, column) != CellKind::Number; }

    /// A model of tokens also takes a table of ids.
    bool holdsText() const {
        const bool mayFitTokenizer = request_.model.embedsInput && request_.purpose == DataPurpose::Training;
        const bool hasTokenizer = std::ranges::any_of(request_.model.inputs, ops::takesText);
        if (!request_.choices.columns.texts.empty() && !mayFitTokenizer && !hasTokenizer)
            fail("a column of text needs a model with a tokenizer, or one to train whose Input leads to an "
                 "Embedding");
        const std::vector<std::size_t>& columns = layout_.features.empty() ? rest_ : layout_.features;
        return (mayFitTokenizer || hasTokenizer) &&
               std::ranges::any_of(columns, [this](std::size_t column) { return holdsWords(column); });
    }

    /// The text is in the columns that the user names, or else in the only one that could have it.
    void takeTexts() {
        std::erase_if(rest_, [&](std::size_t column) { return holdsIds(column); });
        std::vector<std::size_t>& texts = layout_.features;
        for (const std::string& name : request_.choices.columns.texts)
            texts.push_back(requireColumn(name).value_or(0));
        for (const std::size_t column : texts.empty() ? rest_ : std::vector<std::size_t>()) {
            if (holdsWords(column))
                texts.push_back(column);
        }
        const auto isLabel = [&](std::size_t column) {
            return kindOfColumn(sheet_, column) == CellKind::Category;
        };
        const bool isStated = !request_.choices.columns.texts.empty();
        if (!isStated && !std::ranges::all_of(texts, isLabel))
            std::erase_if(texts, isLabel);
        if (texts.empty() || texts.size() > (isStated ? 2 : 1))
            fail("{} of its columns could hold the text; name one, or the two of a pair, with --text-column",
                 texts.size());
        std::erase_if(rest_, [&](std::size_t column) { return std::ranges::count(texts, column) > 0; });
        if (layout_.label || rest_.empty() || request_.purpose > DataPurpose::Scoring)
            return;
        if (rest_.size() > 1)
            fail("no column is named as the label; say which it is with --label");
        layout_.label = rest_[0];
        layout_.remarks.push_back("the labels are taken from " + sheet_.describe(rest_[0]));
    }

    /// The model's feature count shows whether an id column is one of its inputs, and whether a column is
    /// left over for the label.
    void takeByPosition() {
        std::vector<std::size_t> measured = rest_;
        std::erase_if(measured, [&](std::size_t column) { return holdsIds(column); });
        const auto fits = [&](const std::vector<std::size_t>& columns) {
            return std::ssize(columns) == featureCount_;
        };
        if (!layout_.label && !fits(rest_) && !fits(measured) && rest_.size() > 1) {
            layout_.label = lastAsLabel(measured);
            std::erase(rest_, *layout_.label);
            std::erase(measured, *layout_.label);
        }
        // In training, the Input may be about to get another width.
        const bool leavesOutIds =
            fits(measured) || (request_.purpose == DataPurpose::Training && !measured.empty());
        layout_.features = !fits(rest_) && leavesOutIds ? measured : rest_;
        for (const std::size_t column :
             layout_.features.size() < rest_.size() ? rest_ : std::vector<std::size_t>()) {
            if (!std::ranges::binary_search(measured, column))
                layout_.remarks.push_back(sheet_.describe(column) +
                                          ", only identifies the rows, and is left out");
        }
    }

    bool holdsIds(std::size_t column) const {
        const std::string name = sheet_.header().empty() ? "" : sheet_.header()[column];
        const std::string lowered = lowerCase(name);
        if (lowered == "id" || lowered == "index" || lowered == "idx" || lowered.ends_with("_id") ||
            lowered.ends_with(" id") || name.ends_with("Id") || name.ends_with("ID"))
            return true;
        const std::optional<std::int64_t> first =
            parseNumber<std::int64_t>(sheet_.someRows()[0].cells[column]);
        return first && *first < std::numeric_limits<std::int32_t>::max() && column == rest_.front() &&
               sheet_.someRows().size() >= leastRowsToJudge &&
               std::ranges::all_of(
                   sheet_.someRows(),
                   [&](const CsvRow& row) {
                       return parseNumber<std::int64_t>(row.cells[column]) == *first + row.index;
                   });
    }

    /// How evenly a column is spread over the model's classes, in bits. Empty if it holds no classes.
    std::optional<double> entropyAsClasses(std::size_t column) const {
        std::map<std::string, double> counts;
        for (const CsvRow& row : sheet_.someRows())
            ++counts[row.cells[column]];
        const auto limit =
            static_cast<double>(request_.model.classCount.value_or(std::ssize(sheet_.someRows())));
        double entropy = 0;
        for (const auto& [cell, count] : counts) {
            const double number = parseNumber<double>(cell).value_or(0);
            if (!(number >= 0 && number < limit) || number != std::floor(number))
                return std::nullopt;
            const double share = count / static_cast<double>(sheet_.someRows().size());
            entropy -= share * std::log2(share);
        }
        return entropy;
    }

    std::size_t lastAsLabel(const std::vector<std::size_t>& measured) {
        const std::size_t last = rest_.back();
        const auto refuse = [&](const std::string& reason) {
            fail("no column is named as the label, and {}; say which it is with --label", reason);
        };
        if (measured.empty() || measured.back() != last)
            refuse(std::format("the last, {}, only identifies the rows", sheet_.describe(last)));
        const std::optional<double> entropy =
            request_.model.classifies ? entropyAsClasses(last) : std::nullopt;
        if (!entropy && sheet_.find("x") && sheet_.find("y") && sheet_.find("y") != last)
            refuse("y may be the label or a coordinate");
        if (request_.model.classifies && sheet_.someRows().size() >= leastRowsToJudge) {
            // The first column may be the label or a corner pixel. A corner pixel hardly varies, whereas
            // labels do.
            const double rival = entropyAsClasses(measured.front()).value_or(0);
            if (rival > 2 * entropy.value_or(0) &&
                !(entropy && !isCsvNumber(sheet_.someRows()[0].cells[last])))
                refuse(std::format("{} looks more like classes than the last does",
                                   sheet_.describe(measured.front())));
        }
        if (!training_)
            layout_.remarks.push_back("the labels are taken from " + sheet_.describe(last));
        return last;
    }

    void noteNames() {
        for (const std::size_t column : layout_.features)
            layout_.featureNames.push_back(sheet_.header()[column]);
        if (std::set(layout_.featureNames.begin(), layout_.featureNames.end()).size() <
            layout_.featureNames.size())
            layout_.featureNames.clear();
        if (layout_.label)
            layout_.labelName = sheet_.header()[*layout_.label];
        // The model keeps these names, and other files are matched to them.
        if (request_.purpose == DataPurpose::Training &&
            !isUtf8(join(layout_.featureNames, "") + layout_.labelName))
            fail("its header is {}", sheet_.describeHeader());
    }

    const CsvSheet& sheet_;
    const DataRequest& request_;
    const TableLayout* training_;
    std::optional<std::int64_t> featureCount_;
    std::vector<std::size_t> rest_; ///< The columns that have not been assigned a role yet.
    TableLayout layout_;
};

} // namespace

CellKind kindOfColumn(const CsvSheet& sheet, std::size_t column) {
    std::int64_t numbers = 0;
    std::int64_t words = 0;
    std::set<std::string_view> different;
    for (const CsvRow& row : sheet.someRows()) {
        const std::string& cell = row.cells[column];
        if (isCsvGap(cell))
            continue;
        if (isCsvNumber(cell)) {
            ++numbers;
        } else {
            ++words;
            different.insert(cell);
        }
    }
    if (numbers >= words)
        return CellKind::Number;
    return 2 * std::ssize(different) <= words || sheet.someRows().size() < leastRowsToJudge
               ? CellKind::Category
               : CellKind::Text;
}

std::optional<std::size_t> columnCalled(const CsvSheet& sheet, const std::string& wanted) {
    if (const std::optional<std::size_t> named = sheet.find(wanted))
        return named;
    const std::size_t number = parseNumber<std::size_t>(wanted).value_or(0);
    return number >= 1 && number <= sheet.width() ? std::optional(number - 1) : std::nullopt;
}

Texts expectedColumnNames(const DataRequest& request, const TableLayout* training) {
    const auto* own = attributeOf<Texts>(request.model.inputs[0], "columns");
    Texts names = training ? training->featureNames : own ? *own : Texts();
    names.insert(names.end(), usualLabelNames.begin(), usualLabelNames.end());
    names.insert(names.end(), {request.choices.columns.label, request.model.label, "text", "sentence"});
    std::ranges::copy(request.choices.columns.texts, std::back_inserter(names));
    return names;
}

TableLayout layoutOf(const CsvSheet& sheet, const DataRequest& request, const TableLayout* training) {
    return ColumnChooser(sheet, request, training).run();
}

} // namespace ty
