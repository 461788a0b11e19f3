// A CUPTI that refuses a user without the right to read counters.
#include <cupti_result.h>

// NOLINTBEGIN(readability-identifier-naming): as in CUPTI's headers
extern "C" {
CUptiResult cuptiProfilerInitialize(void* /*params*/) { return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES; }
CUptiResult cuptiRangeProfilerEnable(void* /*params*/) { return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES; }
}
// NOLINTEND(readability-identifier-naming)
