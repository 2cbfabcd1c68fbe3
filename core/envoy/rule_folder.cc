#include "core/envoy/rule_folder.h"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/config/yaml.h"

namespace sluice::envoy {
namespace {

constexpr size_t kMaxFolderEntries = 1000;

absl::Status FolderError(const std::string& path, absl::string_view message) {
  return absl::InvalidArgumentError(absl::StrCat(Printable(path), ": ", message));
}

bool HasRuleFileName(const std::filesystem::path& file) {
  const std::string extension = absl::AsciiStrToLower(file.extension().string());
  return extension == ".yaml" || extension == ".yml" || extension == ".json" || extension.empty();
}

}  // namespace

absl::StatusOr<RuleFolder> ListRuleFolder(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) return RuleFolder{.rule_files = {path}};
  RuleFolder folder;
  size_t entries = 0;
  for (std::filesystem::recursive_directory_iterator entry(path, error), end;
       !error && entry != end; entry.increment(error)) {
    if (++entries > kMaxFolderEntries) {
      return FolderError(path, absl::StrCat("it holds more than ", FormatCount(kMaxFolderEntries),
                                            " files; give the rules a directory of their own"));
    }
    std::error_code unknown;  // Such as a broken link, which reading it will report.
    const std::filesystem::file_status status = entry->status(unknown);
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if ((unknown || is_regular_file(status)) && HasRuleFileName(entry->path())) {
      folder.rule_files.push_back(entry->path());
    } else if (!is_directory(entry->symlink_status(unknown))) {
      folder.other_files.push_back(entry->path());
    }
  }
  if (error) return FileError("list", path, error.value());
  std::sort(folder.rule_files.begin(), folder.rule_files.end());
  std::sort(folder.other_files.begin(), folder.other_files.end());
  return folder;
}

absl::StatusOr<RuleSet> LoadRules(const std::string& path, SharedDomains shared) {
  SLUICE_ASSIGN_OR_RETURN(const RuleFolder folder, ListRuleFolder(path));
  if (folder.rule_files.empty()) return FolderError(path, "it has no rule files; add a .yaml file");
  RuleSet rules;
  size_t bytes = 0;
  for (const std::string& file : folder.rule_files) {
    SLUICE_ASSIGN_OR_RETURN(const std::string text, ReadFile(file, kMaxPolicyFileBytes));
    bytes += text.size();
    if (bytes > kMaxPolicyFileBytes) {
      return FolderError(
          path, absl::StrCat("its rule files hold more than ", FormatBytes(kMaxPolicyFileBytes)));
    }
    SLUICE_ASSIGN_OR_RETURN(const YamlDocument document, YamlDocument::Parse(text, file));
    SLUICE_RETURN_IF_ERROR(ReadRuleFile(document.root(), shared, rules));
  }
  for (const std::string& file : folder.other_files) {
    rules.notices.push_back(absl::StrCat(Printable(file), ": not read, as it is not a .yaml file"));
  }
  return rules;
}

}  // namespace sluice::envoy
