#include "policy/messages.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "http/syntax.hpp"
#include "policy/outcome.hpp"

namespace onceguard::policy {
namespace {

struct BuiltIn {
  std::string_view english;
  std::string_view chinese;
};

// In the order of Outcome.
constexpr std::array<BuiltIn, outcome_count> built_in{{
    {"The request was carried out.", "请求已处理"},
    {"This is the answer to the first request.", "已返回首次请求的结果"},
    {"The request was passed on without a duplicate check.", "请求已转发，未做重复检查"},
    {"A token was issued.", "令牌已签发"},
    {"The request lacks the key or token that identifies it.", "请求缺少必需的唯一标识或提交令牌"},
    {"The key that identifies the request is not valid.", "请求的唯一标识无效"},
    {"The form has expired or is not valid. Please reload the page.",
     "表单已过期或无效，请刷新页面后重试"},
    {"The request is still being processed. Please wait.", "请求正在处理中，请稍候"},
    {"This request has already been submitted. Please wait before trying again.",
     "请勿重复提交，请稍后再试"},
    {"An earlier attempt may have succeeded. Check its result before submitting again.",
     "此前的请求可能已生效，请先核实结果再提交"},
    {"The request was already carried out, but its answer was not kept.",
     "请求已处理完成，但其结果未被保存"},
    {"The request is too large.", "请求内容过大"},
    {"This key was already used for a different request.", "该唯一标识已用于内容不同的请求"},
    {"Too many requests. Please try again later.", "请求过于频繁，请稍后再试"},
    {"The service cannot be reached, and nothing was done. Please try again.",
     "服务暂时无法连接，请求未被处理，请重试"},
    {"The service gave no complete answer. The request may have been carried out.",
     "服务未返回完整结果，请求可能已生效"},
    {"The request cannot be accepted now, and nothing was done. Please try again later.",
     "系统暂时无法受理，请求未被处理，请稍后再试"},
    {"The service did not answer in time. The request may still be carried out.",
     "服务响应超时，请求仍可能生效"},
    {"The request is malformed.", "请求格式有误"},
    {"The request did not arrive in time.", "请求发送超时"},
    {"The request's headers are too large.", "请求头过大"},
    {"The service is busy, and nothing was done. Please try again later.",
     "系统繁忙，请求未被处理，请稍后再试"},
    {"You are not signed in, or your session has expired. Please sign in again.",
     "未登录或登录已过期，请重新登录"},
    {"Your sign-in cannot be checked now, and nothing was done. Please try again later.",
     "暂时无法验证登录状态，请求未被处理，请稍后再试"},
    {"No service is set up for this address.", "该地址没有对应的服务"},
    {"This request was already received, and is not carried out again. Check its result.",
     "该请求此前已受理，不会重复处理，请查询其结果"},
    {"Send the request again with the cookie that was set.", "请携带已设置的 Cookie 重新发送请求"},
}};
static_assert(!built_in.back().english.empty(), "every outcome needs its texts");

constexpr std::array<std::pair<std::string_view, BuiltIn>, 15> built_in_guidance{{
    {"page.back", {"Go back", "返回"}},
    {"page.reference", {"Reference for support:", "客服查询编号："}},
    {"page.check",
     {"Do not send it again yet. Go back, and check in a moment whether it went through. If you "
      "cannot tell, contact support and give the reference below.",
      "请先不要再次提交。请返回，稍后查看操作是否已生效；如无法确认，请联系客服并提供下方编号。"}},
    {"page.received",
     {"There is no need to send it again. Go back to see the result.",
      "无需再次提交，请返回查看结果。"}},
    {"page.retry",
     {"Wait a moment, then go back and send it again.", "请稍等片刻，再返回重新提交。"}},
    {"page.correct",
     {"Go back, reload the page, check what you entered, and send it again.",
      "请返回并刷新页面，检查填写的内容后重新提交。"}},
    {"page.sign_in", {"Go back, sign in, and send it again.", "请返回并登录，然后重新提交。"}},
    {"tool.earlier",
     {"This is the result of an earlier call with the same arguments. The tool was not run again.",
      "这是此前参数相同的一次调用的结果，工具没有再次运行。"}},
    {"tool.check",
     {"Do not call the tool again for this, not even with other arguments or a new idempotency "
      "key. Find out whether it took effect, with a tool that only reads, or ask the user to "
      "check.",
      "请不要为此再次调用该工具，也不要换用其他参数或新的幂等键。请用只读工具查询是否已生效，或请用"
      "户核实。"}},
    {"tool.received",
     {"The tool has already run. Do not call it again for this. If you need its result, look it up "
      "with a tool that only reads.",
      "该工具已运行过，请不要为此再次调用。如需结果，请用只读工具查询。"}},
    {"tool.wait",
     {"Wait a few seconds, then call the tool again with exactly the same arguments to get the "
      "result. It will not run twice.",
      "请等待几秒，再用完全相同的参数调用该工具以获取结果，它不会重复运行。"}},
    {"tool.retry",
     {"The tool did not run. Wait a moment, then call it again with the same arguments.",
      "该工具没有运行。请稍等片刻，再用相同的参数调用。"}},
    {"tool.correct",
     {"The tool did not run. Correct the call, and send it again.",
      "该工具没有运行。请修正调用后重新发送。"}},
    {"tool.add_key",
     {"The tool did not run. Call it again with a valid key, such as a new UUID as "
      "`idempotency_key`, and keep that key if you have to retry.",
      "该工具没有运行。请带上有效的键再次调用，例如用新的 UUID 作为 "
      "`idempotency_key`，重试时沿用同一个键。"}},
    {"tool.new_key",
     {"This call did not run. To get the earlier call's result, repeat its arguments exactly. If "
      "this is a different action, give it a new key.",
      "本次调用没有运行。如需此前调用的结果，请使用与其完全相同的参数；如果这是另一项操作，请使用新"
      "的键。"}},
}};

// Browsers send a handful; this bounds the work for a header that lists thousands.
constexpr std::size_t most_languages = 32;
constexpr std::size_t longest_tag = 35;

std::string normal_tag(std::string_view language) {
  std::string tag = to_lower(language);
  std::replace(tag.begin(), tag.end(), '_', '-');
  return tag;
}

std::string_view primary_of(std::string_view tag) {
  return take_until(tag, '-');
}

const BuiltIn* built_in_named(std::string_view name) {
  for (std::size_t i = 0; i < outcome_count; ++i) {
    if (name_of(static_cast<Outcome>(i)) == name) return &built_in[i];
  }
  for (const auto& entry : built_in_guidance) {
    if (entry.first == name) return &entry.second;
  }
  return nullptr;
}

Messages::Text find_built_in(std::string_view name, std::string_view primary) {
  const BuiltIn* texts = built_in_named(name);
  if (texts != nullptr && primary == "en") return {texts->english, "en"};
  if (texts != nullptr && primary == "zh") return {texts->chinese, "zh-cn"};
  return {};
}

Messages::Text find_own(const Catalogues& catalogues, std::string_view tag, std::string_view name) {
  const auto catalogue = catalogues.find(tag);
  if (catalogue == catalogues.end()) return {};
  const auto entry = catalogue->second.find(name);
  if (entry == catalogue->second.end()) return {};
  return {entry->second, catalogue->first};
}

}  // namespace

Messages::Messages(const Catalogues& own, std::string_view default_language)
    : default_language_(normal_tag(default_language)) {
  for (const auto& [language, catalogue] : own) {
    own_[normal_tag(language)].insert(catalogue.begin(), catalogue.end());
  }
}

bool Messages::has(std::string_view name) const {
  return !find(name, {}).text.empty();
}

bool Messages::speaks_default_language() const {
  const std::string_view primary = primary_of(default_language_);
  return primary == "en" || primary == "zh" ||
         std::any_of(own_.begin(), own_.end(), [&](const auto& entry) {
           return !primary.empty() && (entry.first.empty() || primary_of(entry.first) == primary);
         });
}

Messages::Text Messages::find(std::string_view name, std::string_view accept_language) const {
  Text best;
  int best_weight = 0;
  for (std::size_t count = 0; !accept_language.empty() && count < most_languages; ++count) {
    const http::Preference wish = http::take_preference(accept_language);
    if (wish.weight <= best_weight || wish.value.empty() || wish.value.size() > longest_tag)
      continue;
    const Text text = find_in(name, wish.value == "*" ? default_language_ : normal_tag(wish.value));
    if (text.text.empty()) continue;
    best = text;
    best_weight = wish.weight;
  }
  if (best.text.empty()) best = find_in(name, default_language_);
  if (best.text.empty()) best = find_in(name, "en");
  for (auto own = own_.begin(); best.text.empty() && own != own_.end(); ++own) {
    best = find_own(own_, own->first, name);
  }
  return best;
}

Messages::Text Messages::find_in(std::string_view name, std::string_view language) const {
  // "zh-hans-cn", then "zh-hans", then "zh".
  for (std::string_view tag = language; !tag.empty();) {
    if (const Text text = find_own(own_, tag, name); !text.text.empty()) return text;
    const std::size_t dash = tag.rfind('-');
    tag = tag.substr(0, dash == std::string_view::npos ? 0 : dash);
  }
  const std::string_view primary = primary_of(language);
  if (primary.empty()) return {};
  const Text base = primary == primary_of(default_language_) ? find_own(own_, "", name) : Text{};
  const Text fallback = base.text.empty() ? find_built_in(name, primary) : base;
  // Another region's text is better than another language's, but not than this region's own. A bare
  // "zh" means Simplified Chinese, so it does not take the user's zh_TW either.
  const std::string_view region =
      language == "zh" || language.starts_with("zh-hans") ? "zh-cn" : language;
  if (const Text text = find_own(own_, region, name); !text.text.empty()) return text;
  if (region != primary && region == (base.text.empty() ? fallback.language : default_language_)) {
    return fallback;
  }
  for (const auto& [tag, catalogue] : own_) {
    if (primary_of(tag) != primary) continue;
    if (const Text text = find_own(own_, tag, name); !text.text.empty()) return text;
  }
  return fallback;
}

}  // namespace onceguard::policy
