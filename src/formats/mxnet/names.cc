#include "formats/mxnet/names.h"

#include <algorithm>
#include <set>

#include "base/ascii.h"
#include "base/errors.h"

namespace inferry::mxnet {
namespace {

// What follows a node's name in the names of its outputs, where that is not "output" and a number.
std::vector<std::string_view> output_endings(const SymbolNode& node) {
  const std::string& op = node.op;
  if (op == "RNN") return {"output", "state_output", "statecell_output"};
  if (op == "_contrib_Proposal") return {"output", "score"};
  if (op == "make_loss") return {"loss"};
  if (op == "_npi_std") return {"std"};
  if (op == "_npi_var") return {"var"};
  if (is_among(op, {"_npi_concatenate", "_npi_hstack", "_npi_matmul"})) return {"out"};
  Attributes attributes(node.attributes);
  const bool has_several = op == "SliceChannel" || op == "moments" || op == "sort" || op == "_contrib_box_nms" ||
                           (op == "topk" && is_among(attributes.text("ret_typ", ""), {"value", "both"})) ||
                           (op == "_split_v2" && attributes.text("sections", "0") != "1") ||
                           attributes.text("num_outputs", "1") != "1";
  if (has_several) return {};
  return {"output"};
}

std::optional<int> whole_number(std::string_view text) {
  const std::optional<int> number = to_number<int>(text);
  return number >= 0 ? number : std::nullopt;
}

}  // namespace

bool is_among(std::string_view name, Names names) { return std::ranges::find(names, name) != names.end(); }

bool has_ending(std::string_view name, Names endings) {
  return std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

std::string_view current_name(std::string_view op) {
  static const std::map<std::string_view, std::string_view> renamed{
      {"BatchNorm_v1", "BatchNorm"},
      {"Convolution_v1", "Convolution"},
      {"CuDNNBatchNorm", "BatchNorm"},
      {"ElementWiseSum", "add_n"},
      {"MultiBoxDetection", "_contrib_MultiBoxDetection"},
      {"MultiBoxPrior", "_contrib_MultiBoxPrior"},
      {"Proposal", "_contrib_Proposal"},
      {"Softmax", "SoftmaxOutput"},
      {"_Div", "elemwise_div"},
      {"_DivScalar", "_div_scalar"},
      {"_Maximum", "_maximum"},
      {"_MaximumScalar", "_maximum_scalar"},
      {"_Minimum", "_minimum"},
      {"_MinimumScalar", "_minimum_scalar"},
      {"_Minus", "elemwise_sub"},
      {"_MinusScalar", "_minus_scalar"},
      {"_Mul", "elemwise_mul"},
      {"_MulScalar", "_mul_scalar"},
      {"_Plus", "elemwise_add"},
      {"_PlusScalar", "_plus_scalar"},
      {"_Power", "_power"},
      {"_PowerScalar", "_power_scalar"},
      {"_RDivScalar", "_rdiv_scalar"},
      {"_RMinusScalar", "_rminus_scalar"},
      {"_RPowerScalar", "_rpower_scalar"},
      {"_add", "elemwise_add"},
      {"_contrib_MultiProposal", "_contrib_Proposal"},
      {"_contrib_SparseEmbedding", "Embedding"},
      {"_contrib_SyncBatchNorm", "BatchNorm"},
      {"_contrib_box_non_maximum_suppression", "_contrib_box_nms"},
      {"_div", "elemwise_div"},
      {"_grad_add", "elemwise_add"},
      {"_minus", "elemwise_sub"},
      {"_mul", "elemwise_mul"},
      {"_plus", "elemwise_add"},
      {"_sub", "elemwise_sub"},
      {"broadcast_axes", "broadcast_axis"},
      {"broadcast_minus", "broadcast_sub"},
      {"broadcast_plus", "broadcast_add"},
      {"cast", "Cast"},
      {"choose_element_0index", "pick"},
      {"concat", "Concat"},
      {"crop", "slice"},
      {"flatten", "Flatten"},
      {"flip", "reverse"},
      {"identity", "_copy"},
      {"max_axis", "max"},
      {"min_axis", "min"},
      {"pad", "Pad"},
      {"reshape", "Reshape"},
      {"split", "SliceChannel"},
      {"stop_gradient", "BlockGrad"},
      {"sum_axis", "sum"},
      {"swapaxes", "SwapAxis"},
  };
  const auto found = renamed.find(op);
  return found == renamed.end() ? op : found->second;
}

bool is_loss_layer(std::string_view op) {
  return is_among(op, {"IdentityAttachKLSparseReg", "LinearRegressionOutput", "LogisticRegressionOutput",
                       "MAERegressionOutput", "SVMOutput", "SoftmaxOutput"});
}

bool is_note(std::string_view attribute) {
  return (attribute.starts_with("__") && attribute.ends_with("__")) ||
         is_among(attribute, {"ctx", "cudnn_off", "cudnn_tune", "forward_stype", "num_args", "workspace"}) ||
         has_ending(attribute,
                    {"ctx_group", "force_mirroring", "lr_mult", "mirror_stage", "profiler_scope", "wd_mult"});
}

std::string output_name(const SymbolNode& node, int index) {
  if (node.is_variable()) return node.name;
  const std::vector<std::string_view> endings = output_endings(node);
  const std::string ending = index < std::ssize(endings) ? std::string(endings[index]) : fmt::format("output{}", index);
  return node.name.empty() ? ending : node.name + '_' + ending;
}

TensorNames::TensorNames(const Symbol& symbol) : symbol_(symbol) {
  for (int id = 0; const SymbolNode& node : symbol.nodes) {
    if (node.is_variable()) {
      variables_.emplace(node.name, id++);
    } else {
      nodes_.emplace(node.name, id++);
    }
  }
  std::set<Entry> listed;
  std::map<std::string, int> repeats;
  for (const Entry head : symbol.heads) {
    if (!listed.insert(head).second) continue;
    const std::string own = output_name(symbol.nodes[head.node], head.index);
    std::string name = own;
    while (!heads_.emplace(name, head).second) name = fmt::format("{}_{}", own, ++repeats[own]);
    outputs_.emplace_back(name, head);
  }
}

std::optional<int> TensorNames::node_named(std::string_view name) const {
  const auto [first, last] = nodes_.equal_range(name);
  if (first == last) return std::nullopt;
  if (std::next(first) == last) return first->second;
  throw invalid("{} nodes are named '{}'", std::distance(first, last), name)
      .with_remedy("Name another tensor, or give each node a name of its own.");
}

std::optional<Entry> TensorNames::find(std::string_view name) const {
  if (const auto head = heads_.find(name); head != heads_.end()) return head->second;
  if (const auto variable = variables_.find(name); variable != variables_.end()) return Entry{variable->second};
  if (const std::optional<int> node = node_named(name)) return Entry{*node};

  if (const size_t colon = name.rfind(':'); colon != std::string_view::npos) {
    const std::optional<int> index = whole_number(name.substr(colon + 1));
    const auto variable = variables_.find(name.substr(0, colon));
    if (index == 0 && variable != variables_.end()) return Entry{variable->second};
    if (const std::optional<int> node = node_named(name.substr(0, colon)); node && index) return Entry{*node, *index};
  }
  // An ending has one word or two.
  size_t cut = name.size();
  for (int words = 0; words < 2 && cut > 0 && (cut = name.rfind('_', cut - 1)) != std::string_view::npos; ++words) {
    const std::optional<int> node = node_named(name.substr(0, cut));
    if (!node) continue;
    std::string_view ending = name.substr(cut + 1);
    const std::vector<std::string_view> endings = output_endings(symbol_.nodes[*node]);
    if (const auto own = std::ranges::find(endings, ending); own != endings.end()) {
      return Entry{*node, static_cast<int>(own - endings.begin())};
    }
    if (!ending.starts_with("output")) continue;
    ending.remove_prefix(std::string_view("output").size());
    if (const std::optional<int> index = ending.empty() ? 0 : whole_number(ending)) return Entry{*node, *index};
  }
  return std::nullopt;
}

}  // namespace inferry::mxnet
