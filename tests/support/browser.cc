#include "tests/support/browser.h"

#include <unistd.h>

#include <cstdlib>
#include <stdexcept>
#include <vector>

#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace sluice::testing {

std::string Rendered(const std::string& url) {
  const TempDir profile;
  const char* program = std::getenv("CHROMIUM");
  std::vector<std::string> command = {program != nullptr ? program : "chromium",
                                      "--headless",
                                      "--disable-gpu",
                                      "--disable-background-networking",
                                      "--disable-component-update",
                                      "--disable-sync",
                                      "--no-first-run",
                                      "--no-proxy-server",
                                      "--enable-logging=stderr",
                                      "--user-data-dir=" + profile.path(),
                                      "--virtual-time-budget=3000",
                                      "--dump-dom",
                                      url};
  // Chromium does not start as root with its sandbox on.
  if (geteuid() == 0) command.emplace_back("--no-sandbox");
  const Finished browser = RunToEnd(command);
  const size_t start = browser.out.find("<main>");
  if (start == std::string::npos || browser.err.find(":CONSOLE") != std::string::npos) {
    throw std::runtime_error("Chromium did not show the page cleanly: " + browser.err);
  }
  return browser.out.substr(start, browser.out.find("</main>") - start);
}

}  // namespace sluice::testing
