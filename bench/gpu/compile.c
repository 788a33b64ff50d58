// compile PLUGIN TARGET <PROGRAM compiles StableHLO for the GPU that TARGET, a GpuTargetConfigProto in
// text, describes. It opens no client, and so needs no card. go-xla has no call for that.

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pjrt_c_api.h"

static const PJRT_Api* api;

static void fail(const char* message, int length) {
  fprintf(stderr, "%.*s\n", length, message);
  exit(1);
}

static void check(PJRT_Error* error) {
  if (!error) return;
  PJRT_Error_Message_Args args = {.struct_size = PJRT_Error_Message_Args_STRUCT_SIZE, .error = error};
  api->PJRT_Error_Message(&args);
  fail(args.message, args.message_size);
}

static PJRT_NamedValue option(const char* name, const char* value) {
  return (PJRT_NamedValue){.struct_size = PJRT_NamedValue_STRUCT_SIZE, .name = name, .name_size = strlen(name),
                           .type = PJRT_NamedValue_kString, .string_value = value, .value_size = strlen(value)};
}

int main(int argc, char** argv) {
  char* code = NULL;
  size_t capacity = 0;
  if (argc != 3 || getdelim(&code, &capacity, '\0', stdin) < 0) fail("usage: compile PLUGIN TARGET <PROGRAM", -1);

  void* plugin = dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL);
  const PJRT_Api* (*get_api)(void) = plugin ? dlsym(plugin, "GetPjrtApi") : NULL;
  if (!get_api) fail(dlerror(), -1);
  api = get_api();
  check(api->PJRT_Plugin_Initialize(&(PJRT_Plugin_Initialize_Args){.struct_size = PJRT_Plugin_Initialize_Args_STRUCT_SIZE}));

  PJRT_NamedValue options[] = {option("target_config", argv[2]), option("topology", "1x1x1")};
  PJRT_TopologyDescription_Create_Args gpu = {.struct_size = PJRT_TopologyDescription_Create_Args_STRUCT_SIZE,
                                              .topology_name = "gpu", .topology_name_size = 3,
                                              .create_options = options, .num_options = 2};
  check(api->PJRT_TopologyDescription_Create(&gpu));

  // A CompileOptionsProto with device ordinal -1, one replica and one partition.
  static const char settings[] = "\x1a\x0f\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x20\x01\x28\x01";
  PJRT_Program program = {.struct_size = PJRT_Program_STRUCT_SIZE, .code = code, .code_size = strlen(code),
                          .format = "mlir", .format_size = 4};
  check(api->PJRT_Compile(&(PJRT_Compile_Args){.struct_size = PJRT_Compile_Args_STRUCT_SIZE, .topology = gpu.topology,
                                               .program = &program, .compile_options = settings,
                                               .compile_options_size = sizeof settings - 1}));
  return 0;
}
