#include "app/files/table_importer.h"

#include "engine/data/model_needs.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QTableWidget>
#include <QWheelEvent>

namespace ty::app {
namespace {

using ui::toQt;

/// The preview has a row for each of the table's columns, with these fields.
enum Field : std::uint8_t { NameField, RoleField, FeaturesField, GapsField, ValuesField };

constexpr std::size_t mostColumnsPreviewed = 1'024;
constexpr std::size_t mostValuesPreviewed = 8;

constexpr auto usualEncodings =
    std::to_array<std::pair<const char*, const char*>>({{"UTF-8", ""},
                                                        {"Windows, Western European", "windows-1252"},
                                                        {"Windows, Central European", "windows-1250"},
                                                        {"Windows, Cyrillic", "windows-1251"},
                                                        {"Windows, Greek", "windows-1253"},
                                                        {"Windows, Turkish", "windows-1254"},
                                                        {"Windows, Hebrew", "windows-1255"},
                                                        {"Windows, Arabic", "windows-1256"},
                                                        {"Windows, Baltic", "windows-1257"},
                                                        {"Japanese", "windows-31j"},
                                                        {"Simplified Chinese", "gb18030"},
                                                        {"Traditional Chinese", "big5"},
                                                        {"Korean", "windows-949"},
                                                        {"Mac, Western European", "macintosh"}});

/// The reader's messages name the command's options, for which the dialog has controls.
QString inWordsOfDialog(const std::string& message) {
    QString text = toQt(message);
    for (const auto& [option, control] :
         {std::pair<std::string_view, const char*>{encodingAdvice,
                                                   "the file is not in UTF-8; choose its encoding above"},
          {"--ignore", "the role Ignored"},
          {"--label", "the role Target"},
          {"--text-column", "the role Text"}})
        text.replace(toQt(option), control);
    return text.left(1).toUpper() + text.mid(1);
}

/// Scrolling the list must not change whichever role passes under the pointer.
class RoleBox : public QComboBox {
protected:
    void wheelEvent(QWheelEvent* event) override { event->ignore(); }
};

} // namespace

TableImporter::TableImporter(BackgroundWork& work, Graph graph, DataReference reference)
    : QDialog(&work.window()),
      work_(work),
      graph_(std::move(graph)),
      data_(std::move(reference)),
      size_(ui::makeSmallLabel("tableSize")),
      encoding_(new QComboBox),
      columns_(new QTableWidget(0, ValuesField + 1)),
      summary_(ui::makeWrappingLabel("tableSummary", "", 13)),
      remarks_(ui::makeWrappingLabel("tableRemarks", "muted", 12)),
      problem_(ui::makeWrappingLabel("tableProblem", "error", 13)) {
    setWindowTitle("Import " + toQt(data_.path.filename().string()));
    resize(780, 500);
    encoding_->setObjectName("tableEncoding");
    encoding_->setAccessibleName("Encoding");
    for (const auto& [title, name] : usualEncodings)
        encoding_->addItem(title, name);
    encoding_->setCurrentIndex(encoding_->findData(toQt(data_.columns.encoding)));
    columns_->setAccessibleName("Columns");
    columns_->setHorizontalHeaderLabels({"Column", "Role", "Features", "Empty", "First values"});
    columns_->horizontalHeader()->setStretchLastSection(true);
    columns_->horizontalHeader()->setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
    columns_->verticalHeader()->hide();
    columns_->setEditTriggers(QAbstractItemView::NoEditTriggers);
    columns_->setSelectionMode(QAbstractItemView::NoSelection);
    columns_->setWordWrap(false);
    for (const auto& [field, width] :
         {std::pair{NameField, 150}, {RoleField, 120}, {FeaturesField, 76}, {GapsField, 64}})
        columns_->setColumnWidth(field, width);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    use_ = buttons->addButton("Use this data", QDialogButtonBox::AcceptRole);
    use_->setObjectName("useTable");
    use_->setDefault(true);

    auto* top = new QHBoxLayout;
    top->addWidget(size_, 1);
    top->addWidget(ui::makeLabel("Encoding", "muted"));
    top->addWidget(encoding_);
    auto* column = new QVBoxLayout(this);
    column->addLayout(top);
    column->addWidget(columns_, 1);
    for (QWidget* part : std::initializer_list<QWidget*>{summary_, remarks_, problem_, buttons})
        column->addWidget(part);

    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(encoding_, &QComboBox::activated, this, [this] {
        const std::string before =
            std::exchange(data_.columns.encoding, encoding_->currentData().toString().toStdString());
        if (readSheet())
            return;
        data_.columns.encoding = before;
        encoding_->setCurrentIndex(encoding_->findData(toQt(before)));
    });
}

std::optional<DataReference> TableImporter::ask() {
    return readSheet() && exec() == Accepted ? std::optional(data_) : std::nullopt;
}

bool TableImporter::readSheet() {
    const auto read = [this](const Progress& progress) {
        sheet_ = withErrorContext(data_.path.string(),
                                  [&] { return openSheet(data_.path, graph_, data_.columns, progress); });
    };
    if (!work_.read("Reading " + toQt(data_.path.filename().string()), "The table could not be read.", read))
        return false;
    listColumns();
    refresh();
    return true;
}

void TableImporter::listColumns() {
    if (!sheet_)
        return;
    const CsvSheet& sheet = *sheet_;
    const bool isSampled = std::ssize(sheet.someRows()) < sheet.rowCount();
    size_->setText(toQt(std::format(
        "{}, {}{}", formatCount(sheet.rowCount(), "row"),
        formatCount(static_cast<std::int64_t>(sheet.width()), "column"),
        isSampled ? "; the counts are of " + formatCount(std::ssize(sheet.someRows()), "row") : "")));
    columns_->setRowCount(static_cast<int>(std::min(sheet.width(), mostColumnsPreviewed)));
    for (int row = 0; row < columns_->rowCount(); ++row) {
        const QString name = sheet.header().empty() ? QString::number(row + 1) : toQt(sheet.header()[row]);
        const std::string values =
            join(sheet.someRows() | std::views::take(mostValuesPreviewed), "  ·  ", [row](const CsvRow& one) {
                return one.cells[row].empty() ? "(empty)" : one.cells[row].substr(0, 80);
            });
        for (const auto& [field, text] : {std::pair{NameField, name},
                                          {FeaturesField, QString()},
                                          {GapsField, QString()},
                                          {ValuesField, toQt(values).simplified()}})
            columns_->setItem(row, field, new QTableWidgetItem(text));
        auto* role = new RoleBox;
        role->setObjectName(QString("role%1").arg(row + 1));
        role->setAccessibleName("Role of " + name);
        role->addItems({"Number", "Category", "Text", "Target", "Ignored"});
        connect(role, &QComboBox::activated, this, [this, row](int index) {
            if (sheet_)
                setColumnRole(data_.columns, *sheet_, row, static_cast<ColumnRole>(index));
            refresh();
        });
        columns_->setCellWidget(row, RoleField, role);
    }
}

std::string TableImporter::summaryOf(const TablePreview& preview) const {
    const bool resizes = isUntrained(graph_);
    Texts sentences;
    if (preview.width > 0)
        sentences.push_back(std::format("The Input must take {}{}.", formatCount(preview.width, "feature"),
                                        resizes ? ", and will be set so" : ""));
    if (preview.isRegression || preview.classCount > 0)
        sentences.push_back(preview.isRegression
                                ? "The target is a quantity."
                                : std::format("The target has {} classes.", preview.classCount));
    if (resizes && preview.problem.empty())
        sentences.emplace_back(preview.width > 0
                                   ? "Gaps, categories and scales are fitted on the training part alone."
                                   : "The words are those of the training part.");
    return join(sentences, " ");
}

void TableImporter::refresh() {
    TablePreview preview;
    const auto judge = [&](const Progress& /*progress*/) {
        if (sheet_)
            preview = previewOf(*sheet_, graph_, data_.columns);
    };
    if (!work_.read("Previewing", "The table could not be previewed.", judge))
        return;
    for (int row = 0; row < columns_->rowCount(); ++row) {
        const auto& [role, width, gaps] = preview.columns.at(row);
        qobject_cast<QComboBox*>(columns_->cellWidget(row, RoleField))
            ->setCurrentIndex(static_cast<int>(role));
        columns_->item(row, FeaturesField)->setText(width > 0 ? toQt(formatCount(width)) : "");
        columns_->item(row, GapsField)->setText(gaps > 0 ? toQt(formatCount(gaps)) : "");
    }
    for (const auto& [label, text] : {std::pair{summary_, summaryOf(preview)},
                                      {remarks_, join(preview.remarks, "; ")},
                                      {problem_, preview.problem}}) {
        label->setText(inWordsOfDialog(text));
        label->setVisible(!text.empty());
    }
    use_->setEnabled(preview.problem.empty());
}

} // namespace ty::app
