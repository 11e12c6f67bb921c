// TF_IDF.
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "values/row_kernel.h"
#include "values/search/kernels.h"

namespace tarn::search_kernels {
namespace {

// The terms that a set of documents has often enough. Position 0 stands for all the others.
class Dictionary {
 public:
  Dictionary(Cell documents, size_t most_terms, int64_t fewest_documents) {
    std::vector<Term> terms = CountDocuments(documents);
    std::erase_if(terms, [&](const Term& term) { return term.documents < fewest_documents; });
    std::ranges::sort(terms, {},
                      [](const Term& term) { return std::pair(-term.documents, term.text); });
    terms.resize(std::min(terms.size(), most_terms));
    std::ranges::sort(terms, {}, &Term::text);
    for (const Term& term : terms) {
      positions_[term.text] = texts_.size();
      texts_.push_back(term.text);
      weights_.push_back(std::log(1 + static_cast<double>(documents.length()) /
                                          static_cast<double>(1 + term.documents)));
      weights_[0] += weights_.back() / static_cast<double>(terms.size());  // their mean
    }
  }

  void AppendScores(ColumnBuilder& out, Cell document) {
    found_.clear();
    for (size_t i = 0; i < document.length(); ++i) {
      const auto known =
          document[i].is_null() ? positions_.end() : positions_.find(document[i].text());
      found_.push_back(known == positions_.end() ? 0 : known->second);
    }
    std::ranges::sort(found_);
    ColumnBuilder& score = out.child(0);
    for (auto first = found_.begin(); first != found_.end();) {
      const auto last = std::upper_bound(first, found_.end(), *first);
      *first == 0 ? score.child(0).AppendNull() : score.child(0).AppendText(texts_[*first]);
      score.child(1).Append(static_cast<double>(last - first) / static_cast<double>(found_.size()) *
                            weights_[*first]);
      score.CloseNested();
      first = last;
    }
    out.CloseNested();
  }

 private:
  struct Term {
    std::string_view text;
    int64_t documents = 0;
    size_t last_document = SIZE_MAX;
  };

  static std::vector<Term> CountDocuments(Cell documents) {
    std::vector<Term> terms;
    std::unordered_map<std::string_view, size_t> positions;
    for (size_t index = 0; index < documents.length(); ++index) {
      const Cell document = documents[index];
      for (size_t i = 0; !document.is_null() && i < document.length(); ++i) {
        if (document[i].is_null()) continue;
        const auto [entry, is_new] = positions.try_emplace(document[i].text(), terms.size());
        Term& term = is_new ? terms.emplace_back(entry->first) : terms[entry->second];
        if (std::exchange(term.last_document, index) != index) ++term.documents;
      }
    }
    return terms;
  }

  std::unordered_map<std::string_view, size_t> positions_;
  std::vector<std::string_view> texts_{""};
  std::vector<double> weights_{0.0};
  std::vector<size_t> found_;
};

Status AppendAllScores(ColumnBuilder& out, Cell documents, int64_t most_terms,
                       int64_t fewest_documents) {
  Dictionary dictionary(documents, most_terms, fewest_documents);
  for (size_t i = 0; i < documents.length(); ++i) {
    documents[i].is_null() ? out.child(0).AppendNull()
                           : dictionary.AppendScores(out.child(0), documents[i]);
  }
  out.CloseNested();
  return Ok();
}

}  // namespace

Result<Column> TfIdf(const KernelCall& call) { return RowKernel<AppendAllScores>(call); }

}  // namespace tarn::search_kernels
