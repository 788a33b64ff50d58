// Stands in for a header that libtensorflow_cc names but leaves out. The plugin calls none of it.
#pragma once
namespace mlir { class ModuleOp { void* state; }; }
