// Stands in for a header that libtensorflow_cc names but leaves out. See ArrayRef.h.
#pragma once
