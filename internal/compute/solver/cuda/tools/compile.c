// compile PLUGIN TARGET PROGRAM has a PJRT plugin compile StableHLO for the GPU that TARGET describes. It needs no device.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pjrt_c_api.h"

static const PJRT_Api* api;

static void fail(const char* what, const char* why, size_t length) {
  fprintf(stderr, "%s: %.*s\n", what, (int)length, why);
  _exit(1);
}

static void check(const char* what, PJRT_Error* error) {
  if (!error) return;
  PJRT_Error_Message_Args args = {PJRT_Error_Message_Args_STRUCT_SIZE, .error = error};
  api->PJRT_Error_Message(&args);
  fail(what, args.message, args.message_size);
}

static char* text_of(const char* path) {
  FILE* file = fopen(path, "r");
  char* text = NULL;
  size_t size = 0;
  if (!file || getdelim(&text, &size, 0, file) < 0) fail("cannot read", path, strlen(path));
  return text;
}

static PJRT_NamedValue option(const char* name, const char* value) {
  return (PJRT_NamedValue){PJRT_NamedValue_STRUCT_SIZE, .name = name, .name_size = strlen(name), .type = PJRT_NamedValue_kString,
                           .string_value = value, .value_size = strlen(value)};
}

int main(int count, char** args) {
  if (count != 4) return 2;
  void* plugin = dlopen(args[1], RTLD_LAZY);
  if (!plugin) fail("cannot load the plugin", dlerror(), 1000);
  api = ((const PJRT_Api* (*)(void))dlsym(plugin, "GetPjrtApi"))();
  check("starting", api->PJRT_Plugin_Initialize(&(PJRT_Plugin_Initialize_Args){PJRT_Plugin_Initialize_Args_STRUCT_SIZE}));

  PJRT_NamedValue options[] = {option("target_config", text_of(args[2])), option("topology", "1x1x1")};
  PJRT_TopologyDescription_Create_Args machine = {PJRT_TopologyDescription_Create_Args_STRUCT_SIZE, .topology_name = "",
                                                  .create_options = options, .num_options = 2};
  check("describing the GPU", api->PJRT_TopologyDescription_Create(&machine));

  // A CompileOptionsProto: executable_build_options { device_ordinal: 0, num_replicas: 1, num_partitions: 1 }.
  const char one_device[] = {0x1a, 4, 0x20, 1, 0x28, 1};
  char* code = text_of(args[3]);
  PJRT_Program program = {PJRT_Program_STRUCT_SIZE, .code = code, .code_size = strlen(code), .format = "mlir", .format_size = 4};
  check("compiling", api->PJRT_Compile(&(PJRT_Compile_Args){PJRT_Compile_Args_STRUCT_SIZE, .topology = machine.topology, .program = &program,
                                                            .compile_options = one_device, .compile_options_size = sizeof one_device}));
  _exit(0);  // the plugin's exit handlers are of no use here
}
