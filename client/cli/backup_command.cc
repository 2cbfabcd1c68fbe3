#include "client/cli/backup_command.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <memory>
#include <string>

#include "client/cli/output.h"
#include "client/cli/server_flags.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"

namespace sluice::cli {
namespace {

// Fills the draft and puts it in the place of `path`. Returns its size.
absl::StatusOr<int64_t> Fetch(Client& client, const Descriptor& file, const std::string& draft,
                              const std::string& path) {
  int64_t size = 0;
  SLUICE_RETURN_IF_ERROR(client.Backup([&](absl::string_view piece) {
    size += std::ssize(piece);
    for (ssize_t count = 0; !piece.empty(); piece.remove_prefix(count)) {
      count = write(file.get(), piece.data(), piece.size());
      if (count < 0) return FileError("write", path, errno);
    }
    return absl::OkStatus();
  }));
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
  const Descriptor directory(open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  if (fsync(file.get()) != 0 || std::rename(draft.c_str(), path.c_str()) != 0 ||
      fsync(directory.get()) != 0) {
    return FileError("write", path, errno);
  }
  return size;
}

// An earlier backup of that name stays until the new one is whole. Only its owner may read it.
absl::StatusOr<ExitCode> RunBackup(const std::string& path, Client& client, bool json) {
  std::error_code unknown;
  if (const auto there = std::filesystem::status(path, unknown);
      exists(there) && !is_regular_file(there)) {
    return absl::InvalidArgumentError(Printable(path) +
                                      " is not a regular file: name one to write");
  }
  std::string draft = path + ".XXXXXX";
  const Descriptor file(mkstemp(draft.data()));
  if (!file.is_open()) return FileError("write", path, errno);
  const absl::StatusOr<int64_t> size = Fetch(client, file, draft, path);
  if (!size.ok()) {
    unlink(draft.c_str());
    return size.status();
  }
  if (json) {
    PrintJson({{"bytes", *size}});
  } else {
    std::cout << "wrote " << FormatBytes(*size) << " to " << Printable(path) << '\n';
  }
  return ExitCode::kYes;
}

}  // namespace

Command DeclareBackup(CLI::App& command) {
  const auto path = std::make_shared<std::string>();
  command.add_option("FILE", *path, "Where to write it")->required();
  command.footer(
      "`sluiced --restore FILE` starts from it, in an empty directory or an empty Redis.");
  return CallingServer(command, Token::kAdmin, [path](Client& client, bool json) {
    return RunBackup(*path, client, json);
  });
}

}  // namespace sluice::cli
