#include "config/sections.hpp"

namespace onceguard::config {

policy::Ask read_ask(const Setting& setting) {
  const Section section{setting, declared::ask()};
  const Setting url = section.require("url");
  const std::string text = url.text();
  policy::Ask ask{url.blame([&] { return net::parse_url(text); })};
  section.read("token", ask.token, read_bearer_token);
  section.read("timeout", ask.timeout, &Setting::duration);
  if (ask.timeout < Duration{1} || ask.timeout > std::chrono::minutes{1}) {
    setting.nearest("timeout").fail("must be from 1ms to 1m");
  }
  if (const auto rate = section.find("rate")) ask.rate = rate->number(1, 10'000);
  return ask;
}

core::Labels read_labels(const Setting& setting) {
  const Tree& tree = setting.tree();
  if (tree.kind != Tree::Kind::object && tree.kind != Tree::Kind::null) {
    setting.fail(R"(must be names with their sources, as in {order: "json:/order_no"})");
  }
  core::Labels labels;
  for (const Tree& child : tree.children)
    labels.emplace_back(child.name, setting.member(child).text());
  return labels;
}

void read_record_keeping(const Setting& top, policy::RulesSpec& spec) {
  if (const auto encryption = top.child("encryption")) {
    const Setting keys = Section{*encryption, declared::encryption()}.require("keys");
    const std::vector<std::string> texts = keys.words();
    spec.keyring = keys.blame([&] { return std::make_shared<const core::Keyring>(texts); });
  }
  if (const auto audit = top.child("audit")) {
    Section{*audit, declared::audit()}.read("retention", spec.audit_retention, &Setting::duration);
  }
}

}  // namespace onceguard::config
