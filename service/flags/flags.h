#ifndef SLUICE_SERVICE_FLAGS_FLAGS_H_
#define SLUICE_SERVICE_FLAGS_FLAGS_H_

#include <variant>

#include "service/options.h"

namespace sluice {

// Reads sluiced's command line and its SLUICE_ variables. Gives the options or, once it has printed
// help, the version or an error, the code to exit with.
std::variant<ServerOptions, int> ParseFlags(int argc, const char* const* argv);

}  // namespace sluice

#endif  // SLUICE_SERVICE_FLAGS_FLAGS_H_
