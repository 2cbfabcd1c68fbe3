// What a good file means, in plain words. The text is as the file has it, so make it Printable.

#ifndef SLUICE_CORE_CONFIG_SUMMARY_H_
#define SLUICE_CORE_CONFIG_SUMMARY_H_

#include <string>
#include <vector>

#include "core/policy/spec.h"

namespace sluice {

struct Summary {
  struct Item {
    std::string name;
    std::string meaning;
  };
  // A policy, or one of Envoy's domains.
  struct Group {
    std::string name;
    std::vector<Item> limits;
    std::vector<Item> overrides;  // Named by their clients.
    std::vector<std::string> remarks;
  };

  std::vector<Group> groups;
  // What is valid but probably not meant.
  std::vector<std::string> notices;
};

// These take only what is valid.
Summary Summarize(const std::vector<PolicySpec>& policies);
std::string DescribeLimit(const LimitSpec& limit);

}  // namespace sluice

#endif  // SLUICE_CORE_CONFIG_SUMMARY_H_
