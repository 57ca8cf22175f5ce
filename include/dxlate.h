/* dxlate: translates Direct3D shader bytecode to SPIR-V. Link with -ldxlate.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * The functions that take a shader have the same arguments:
 *
 *   code, size  D3D9, DXBC or DXIL bytecode; except for dxlate_envelope, also an envelope around it.
 *   options     "key=value" pairs with line ends or semicolons between them, or NULL for the defaults.
 *               docs/integration.md lists the keys.
 *   out         Receives the result or, if the call fails, a message that says why. Pass it to dxlate_free
 *               either way.
 *
 * Any function may be called from any number of threads at once. Pointers passed in are not kept.
 */

#ifndef DXLATE_H
#define DXLATE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DXLATE_LAYER_NAME "VK_LAYER_DXLATE_translate"
/* The device extension that is there when the layer is on. */
#define DXLATE_EXTENSION_NAME "VK_DXLATE_d3d_bytecode"

/* Later versions may add values. All but DXLATE_OK are failures. */
typedef enum dxlate_status {
    DXLATE_OK = 0,
    DXLATE_INVALID = 1,         /* The input breaks the rules of its format. */
    DXLATE_UNSUPPORTED = 2,     /* It is well formed, but uses something that dxlate does not translate. */
    DXLATE_MISSING_FEATURE = 3, /* The target lacks a Vulkan feature that the shader needs. */
    DXLATE_BAD_OPTIONS = 4,     /* The options are wrong, or cannot serve this shader. */
    DXLATE_LIMIT = 5,           /* The input is past a limit, or memory ran out. */
    DXLATE_INTERNAL = 6,        /* A bug in dxlate. */
    DXLATE_STATUS_MAX_ENUM = 0x7fffffff
} dxlate_status;

/* Memory that the library gives out. It is aligned for any type, and a zero byte that `size` does not count
 * follows it, so text is a C string. `data` is NULL only if memory ran out. */
typedef struct dxlate_buffer {
    void *data;
    size_t size;
} dxlate_buffer;

/* A descriptor that a translated shader uses. */
typedef struct dxlate_binding {
    uint32_t set;
    uint32_t binding;
    uint32_t count;           /* How many descriptors the binding must hold; 0 for a runtime array. */
    uint32_t descriptor_type; /* A VkDescriptorType. */
    uint32_t register_class;  /* 't', 's', 'b' or 'u'; 'c' for the counter of a 'u'. */
    uint32_t register_space;
    uint32_t register_index;
    uint32_t heap;            /* 1 if it is an SM6.6 descriptor heap; space and index then mean nothing. */
} dxlate_binding;

/* Gives SPIR-V, ready for pCode and codeSize. */
dxlate_status dxlate_translate(const void *code, size_t size, const char *options, dxlate_buffer *out);

/* Gives the bytecode in an envelope with its options, ready for pCode and codeSize when the layer is on. */
dxlate_status dxlate_envelope(const void *code, size_t size, const char *options, dxlate_buffer *out);

/* Gives the JSON that `dxlate reflect --json` prints. It also describes shaders that cannot be translated. */
dxlate_status dxlate_reflect(const void *code, size_t size, const char *options, dxlate_buffer *out);

/* Gives an array of out->size / sizeof(dxlate_binding) bindings, from which to build a pipeline layout. */
dxlate_status dxlate_bindings(const void *code, size_t size, const char *options, dxlate_buffer *out);

/* Frees a buffer's memory and empties it. NULL and an empty buffer are fine. */
void dxlate_free(dxlate_buffer *buffer);

/* The library's version, such as "0.1.0". */
const char *dxlate_version(void);

#ifdef __cplusplus
}
#endif

#endif
