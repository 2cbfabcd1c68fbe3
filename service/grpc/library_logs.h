#ifndef SLUICE_SERVICE_GRPC_LIBRARY_LOGS_H_
#define SLUICE_SERVICE_GRPC_LIBRARY_LOGS_H_

namespace sluice {

// Sends what gRPC and Protobuf would print to our log, with its format and its cap on repeats.
// A stranger can make them print a line for each bad handshake or message. Call it once.
void CaptureLibraryLogs();

}  // namespace sluice

#endif  // SLUICE_SERVICE_GRPC_LIBRARY_LOGS_H_
