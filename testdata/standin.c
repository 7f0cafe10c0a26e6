// A stand-in for a TPU's plugin. It wraps the CPU's, at the path CPU_PLUGIN, but calls itself "tpu" and is as strict as one: it refuses
// options that it does not know, and programs with float64 or with calls of our C kernels.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "pjrt_c_api.h"

static const PJRT_Api* cpu;
static PJRT_Api* ours;

// A refusal is an error of our own, which is simply its message.
static const char refusals[][64] = {"unexpected option name passed to PJRT_Client_Create", "a TPU has no float64", "a TPU cannot call the host"};
static PJRT_Error* refusal(int which) { return (PJRT_Error*)refusals[which]; }
static int is_ours(const PJRT_Error* e) { return e == refusal(0) || e == refusal(1) || e == refusal(2); }

static void destroy(PJRT_Error_Destroy_Args* args) {
  if (!is_ours(args->error)) cpu->PJRT_Error_Destroy(args);
}

static void message(PJRT_Error_Message_Args* args) {
  if (!is_ours(args->error)) return cpu->PJRT_Error_Message(args);
  args->message_size = strlen(args->message = (const char*)args->error);
}

static PJRT_Error* code(PJRT_Error_GetCode_Args* args) {
  if (!is_ours(args->error)) return cpu->PJRT_Error_GetCode(args);
  args->code = PJRT_Error_Code_INVALID_ARGUMENT;
  return NULL;
}

static PJRT_Error* create(PJRT_Client_Create_Args* args) { return args->num_options ? refusal(0) : cpu->PJRT_Client_Create(args); }

static PJRT_Error* platform(PJRT_Client_PlatformName_Args* args) {
  args->platform_name_size = strlen(args->platform_name = "tpu");
  return NULL;
}

static int mentions(const PJRT_Program* program, const char* word) { return !!memmem(program->code, program->code_size, word, strlen(word)); }

static PJRT_Error* compile(PJRT_Client_Compile_Args* args) {
  if (mentions(args->program, "f64>")) return refusal(1);
  if (mentions(args->program, "custom_call")) return refusal(2);
  return cpu->PJRT_Client_Compile(args);
}

const PJRT_Api* GetPjrtApi(void) {
  if (ours) return ours;
  cpu = ((const PJRT_Api* (*)(void))dlsym(dlopen(CPU_PLUGIN, RTLD_NOW), "GetPjrtApi"))();
  ours = memcpy(malloc(cpu->struct_size), cpu, cpu->struct_size);
  ours->PJRT_Error_Destroy = destroy, ours->PJRT_Error_Message = message, ours->PJRT_Error_GetCode = code;
  ours->PJRT_Client_Create = create, ours->PJRT_Client_PlatformName = platform, ours->PJRT_Client_Compile = compile;
  return ours;
}
