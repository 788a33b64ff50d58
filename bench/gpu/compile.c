// compile PLUGIN TARGET <PROGRAM compiles StableHLO for the GPU that TARGET, a GpuTargetConfigProto in
// text, describes. It opens no client, and so needs no card. go-xla has no call for that.
//
// compile PLUGIN checks that the plugin takes the arguments of each call as go-xla's header lays them out.

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pjrt_c_api.h"

#define TRY(call) failures += too_small(#call, PJRT_##call##_Args_STRUCT_SIZE, api->PJRT_##call(calloc(1, 4096)));

static const PJRT_Api* api;
static int told;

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

// A plugin that is given arguments of size 0 does nothing, and says what size it needs.
static int too_small(const char* call, size_t ours, PJRT_Error* error) {
  if (!error) return 0;
  PJRT_Error_Message_Args args = {.struct_size = PJRT_Error_Message_Args_STRUCT_SIZE, .error = error};
  api->PJRT_Error_Message(&args);
  const char* expected = strstr(strndup(args.message, args.message_size), "size: expected ");
  size_t needed = expected ? strtoul(expected + strlen("size: expected "), NULL, 10) : 0;
  if (needed > ours) printf("%s needs arguments of %zu bytes, and go-xla passes %zu\n", call, needed, ours);
  told += needed > 0;
  return needed > ours;
}

static int check_layouts(void) {
  printf("The plugin has version %d.%d of PJRT's API, and go-xla %d.%d.\n", api->pjrt_api_version.major_version,
         api->pjrt_api_version.minor_version, PJRT_API_MAJOR, PJRT_API_MINOR);
  fflush(stdout);
  int failures = api->pjrt_api_version.major_version != PJRT_API_MAJOR;
  // One that does not check its arguments' size, as ours for the CPU does not, would crash below.
  TRY(Plugin_Attributes);
  if (!told) return puts("It does not say what it needs."), failures;
  TRY(Plugin_Initialize) TRY(Error_GetCode) TRY(Event_Await) TRY(Event_Destroy)
  TRY(Client_Create) TRY(Client_Destroy) TRY(Client_PlatformName) TRY(Client_PlatformVersion) TRY(Client_ProcessIndex)
  TRY(Client_Devices) TRY(Client_AddressableDevices) TRY(Client_DefaultDeviceAssignment) TRY(Client_Compile)
  TRY(Client_BufferFromHostBuffer) TRY(Device_GetDescription) TRY(Device_IsAddressable) TRY(Device_LocalHardwareId)
  TRY(DeviceDescription_ProcessIndex) TRY(DeviceDescription_DebugString) TRY(Executable_Name) TRY(Executable_NumOutputs)
  TRY(Executable_GetCompiledMemoryStats) TRY(Executable_Destroy) TRY(LoadedExecutable_GetExecutable)
  TRY(LoadedExecutable_Execute) TRY(LoadedExecutable_Destroy) TRY(Buffer_ElementType) TRY(Buffer_Dimensions)
  TRY(Buffer_Device) TRY(Buffer_ToHostBuffer) TRY(Buffer_CopyToDevice) TRY(Buffer_Destroy)
  printf("Of %d calls that say what they need, %d need more than go-xla passes.\n", told, failures);
  return failures > 0;
}

int main(int argc, char** argv) {
  char* code = NULL;
  size_t capacity = 0;
  if (argc != 2 && (argc != 3 || getdelim(&code, &capacity, '\0', stdin) < 0)) fail("usage: compile PLUGIN [TARGET <PROGRAM]", -1);

  void* plugin = dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL);
  const PJRT_Api* (*get_api)(void) = plugin ? dlsym(plugin, "GetPjrtApi") : NULL;
  if (!get_api) fail(dlerror(), -1);
  api = get_api();
  if (argc == 2) return check_layouts();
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
