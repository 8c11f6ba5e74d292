#include "formats/tensorflow/output_names.h"

#include "base/errors.h"

namespace inferry::tensorflow {
namespace {

struct Outputs {
  std::string_view ops;
  std::string_view names;  // A list is "name*attribute", where the attribute is its length or its types.
};

// A graph does not say in which order an op has its named outputs. Those with one name need no row.
constexpr auto kOutputs = std::to_array<Outputs>({
    {"ApproxTopK TopK TopKV2", "values indices"},
    {"BlockLSTM BlockLSTMV2 LSTMBlockCell", "i cs f o ci co h"},
    {"CTCBeamSearchDecoder",
     "decoded_indices*top_paths decoded_values*top_paths decoded_shape*top_paths log_probability"},
    {"CTCGreedyDecoder", "decoded_indices decoded_values decoded_shape log_probability"},
    {"CombinedNonMaxSuppression", "nmsed_boxes nmsed_scores nmsed_classes valid_detections"},
    {"CudnnRNN CudnnRNNV2 CudnnRNNV3", "output output_h output_c reserve_space host_reserved"},
    {"DecodeWav", "audio sample_rate"},
    {"DenseToDenseSetOperation DenseToSparseSetOperation SparseToSparseSetOperation",
     "result_indices result_values result_shape"},
    {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3",
     "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3"},
    {"GRUBlockCell", "r u c h"},
    {"ListDiff", "out idx"},
    {"LogMatrixDeterminant", "sign log_abs_determinant"},
    {"LookupTableExport LookupTableExportV2", "keys values"},
    {"MaxPoolWithArgmax", "output argmax"},
    {"Merge RefMerge", "output value_index"},
    {"NonMaxSuppressionV4", "selected_indices valid_outputs"},
    {"NonMaxSuppressionV5", "selected_indices selected_scores valid_outputs"},
    {"ParseExample", "sparse_indices*Nsparse sparse_values*Nsparse sparse_shapes*Nsparse dense_values"},
    {"ParseExampleV2 ParseSingleExample",
     "sparse_indices*num_sparse sparse_values*num_sparse sparse_shapes*num_sparse dense_values*Tdense "
     "ragged_values*ragged_value_types ragged_row_splits"},
    {"ParseSequenceExample ParseSequenceExampleV2 ParseSingleSequenceExample",
     "context_sparse_indices*Ncontext_sparse context_sparse_values*Ncontext_sparse "
     "context_sparse_shapes*Ncontext_sparse context_dense_values*Tcontext_dense "
     "context_ragged_values*context_ragged_value_types context_ragged_row_splits*context_ragged_split_types "
     "feature_list_sparse_indices*Nfeature_list_sparse feature_list_sparse_values*Nfeature_list_sparse "
     "feature_list_sparse_shapes*Nfeature_list_sparse feature_list_dense_values*Nfeature_list_dense "
     "feature_list_dense_lengths*Nfeature_list_dense feature_list_ragged_values*feature_list_ragged_value_types "
     "feature_list_ragged_outer_splits*feature_list_ragged_split_types feature_list_ragged_inner_splits"},
    {"QuantizeV2", "output output_min output_max"},
    {"RaggedCross", "output_values output_row_splits"},
    {"RaggedFillEmptyRows", "output_value_rowids output_values empty_row_indicator reverse_index_map"},
    {"RaggedGather", "output_nested_splits*OUTPUT_RAGGED_RANK output_dense_values"},
    {"RaggedRange", "rt_nested_splits rt_dense_values"},
    {"RaggedTensorToSparse", "sparse_indices sparse_values sparse_dense_shape"},
    {"SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", "loss backprop"},
    {"SparseAdd", "sum_indices sum_values sum_shape"},
    {"SparseConcat SparseCross SparseCrossHashed SparseCrossV2 SparseReorder SparseSlice",
     "output_indices output_values output_shape"},
    {"SparseFillEmptyRows", "output_indices output_values empty_row_indicator reverse_index_map"},
    {"SparseReshape", "output_indices output_shape"},
    {"SparseSplit", "output_indices*num_split output_values*num_split output_shape"},
    {"StringNGrams", "ngrams ngrams_splits"},
    {"StringSplit StringSplitV2", "indices values shape"},
    {"Switch RefSwitch", "output_false output_true"},
    {"TensorArrayConcatV3", "value lengths"},
    {"TensorArrayV3", "handle flow"},
    {"TensorListConcat TensorListConcatV2", "tensor lengths"},
    {"TensorListPopBack", "output_handle tensor"},
    {"UnicodeDecode UnicodeDecodeWithOffsets", "row_splits char_values char_to_byte_starts"},
    {"Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2", "y idx count"},
});

// Takes what comes before the separator, and the separator, off the front.
std::string_view take_word(std::string_view& text, char separator = ' ') {
  const std::string_view word = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

int list_length(const NodeDef& node, std::string_view attribute_name) {
  const Attribute attribute = node.attribute(attribute_name);
  const int64_t length =
      attribute.is_list || attribute.integers.empty() ? std::ssize(attribute.integers) : attribute.integers.front();
  return static_cast<int>(std::clamp<int64_t>(length, 0, UINT16_MAX));
}

}  // namespace

int first_output_named(const NodeDef& node, std::string_view name) {
  static const auto names_by_op = [] {
    std::unordered_map<std::string_view, std::string_view> by_op;
    for (auto [ops, names] : kOutputs) {
      while (!ops.empty()) by_op[take_word(ops)] = names;
    }
    return by_op;
  }();
  const auto found = names_by_op.find(node.op);
  if (found == names_by_op.end()) return 0;
  int position = 0;
  for (std::string_view names = found->second; !names.empty();) {
    std::string_view output = take_word(names);
    if (take_word(output, '*') == name) return position;
    position += output.empty() ? 1 : list_length(node, output);
  }
  throw invalid("node '{}' has no output '{}'", node.name, name).with_remedy("Export the model again.");
}

}  // namespace inferry::tensorflow
