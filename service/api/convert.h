#ifndef SLUICE_SERVICE_API_CONVERT_H_
#define SLUICE_SERVICE_API_CONVERT_H_

// Between the API's messages and the limiter's requests and decisions.

#include "core/decision/batch.h"
#include "core/units.h"
#include "sluice/v1/rate_limiter.pb.h"

namespace sluice {

// Adds the message's request to the batch, which then points into the message.
void AddRequest(const v1::AllowRequest& message, Batch& batch);
void AddRequest(const v1::RetryAfterRequest& message, Batch& batch);
void AddRequest(const v1::AdjustRequest& message, Batch& batch);
void AddRequest(const v1::ResetRequest& message, Batch& batch);

// Fills in an empty response. Only AllowResponse has room for a decision's error.
void FillResponse(const Decision& decision, v1::AllowResponse& response);
void FillResponse(const Decision& decision, v1::RetryAfterResponse& response);
void FillResponse(const Decision& decision, v1::AdjustResponse& response);
inline void FillResponse(const Decision& /*decision*/, v1::ResetResponse& /*response*/) {}

void SetDuration(Micros duration, google::protobuf::Duration& message);

}  // namespace sluice

#endif  // SLUICE_SERVICE_API_CONVERT_H_
