/* Calls the stand-in as libvkd3d does. Usage: stand_in BYTECODE OUTPUT, where the shader is EVERY_CLASS.
 * The structures are declared here, apart from the Rust side, so that a slip in either shows. */

#include <assert.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned u32;
struct code { const void *bytes; size_t size; };
struct info { u32 type; const void *next; struct code source; u32 from, to; const u32 *options; u32 option_count, log; const char *name; };
struct interface { u32 type; const void *next; const u32 *bindings; u32 binding_count; const u32 *push; u32 push_count;
                   const u32 *combined; u32 combined_count; const u32 *counters; u32 counter_count; };
struct offsets { u32 type; const void *next; u32 table_offset, table_count; const u32 *bindings, *counters; };
struct hlsl { u32 type; const void *next; const char *entry; struct code secondary; const char *profile; };
struct descriptors { u32 type; const void *next; u32 (*items)[7]; u32 count; };
struct element { const char *name; u32 index, stream, system_value, type, reg, mask, used, precision; };
struct signature { struct element *elements; u32 count; };
struct signatures { u32 type; const void *next; struct signature input, output, patch; };
struct section { u32 tag; struct code data; };
struct dxbc { u32 tag, checksum[4], version; size_t size, count; struct section *sections; };
struct parameter { u32 type; union { struct { u32 count; const u32 *ranges; } table; u32 words[3]; } u; u32 visibility; };
struct root { u32 version; struct { u32 count; const struct parameter *parameters; u32 sampler_count; const u32 *samplers; u32 flags; } d; };

int vkd3d_shader_compile(const struct info *, struct code *, char **);
int vkd3d_shader_scan(const struct info *, char **);
int vkd3d_shader_parse_dxbc(const struct code *, u32, struct dxbc *, char **);
int vkd3d_shader_serialize_dxbc(size_t, const struct section *, struct code *, char **);
int vkd3d_shader_parse_root_signature(const struct code *, struct root *, char **);
int vkd3d_shader_convert_root_signature(struct root *, u32, const struct root *);
int vkd3d_shader_serialize_root_signature(const struct root *, struct code *, char **);
struct element *vkd3d_shader_find_signature_element(const struct signature *, const char *, u32, u32);
void vkd3d_shader_free_dxbc(struct dxbc *), vkd3d_shader_free_messages(char *), vkd3d_shader_free_shader_code(struct code *),
    vkd3d_shader_free_root_signature(struct root *), vkd3d_shader_free_scan_descriptor_info(struct descriptors *),
    vkd3d_shader_free_scan_signature_info(struct signatures *);

static void containers(struct code shader)
{
    struct dxbc dxbc;
    struct code copy;
    char *messages;

    assert(!vkd3d_shader_parse_dxbc(&shader, 0, &dxbc, &messages) && !messages && dxbc.size == shader.size);
    assert(!vkd3d_shader_serialize_dxbc(dxbc.count, dxbc.sections, &copy, NULL));
    assert(copy.size == shader.size && !memcmp(copy.bytes, shader.bytes, copy.size));
    vkd3d_shader_free_dxbc(&dxbc);

    ((char *)copy.bytes)[4] ^= 1;
    assert(vkd3d_shader_parse_dxbc(&copy, 0, &dxbc, &messages) == -3 && strstr(messages, "checksum"));
    vkd3d_shader_free_messages(messages);
    assert(!vkd3d_shader_parse_dxbc(&copy, 1, &dxbc, NULL));
    vkd3d_shader_free_dxbc(&dxbc);
    vkd3d_shader_free_shader_code(&copy);
}

static void root_signatures(void)
{
    const u32 ranges[] = {1, 2, 3, 4, 5, 0, 6, 7, 8, 9}, sampler[13] = {0x15, [10] = 2, [12] = 5};
    const struct parameter parameters[] = {{0, {.table = {2, ranges}}, 5}, {3, {.words = {7, 1}}, 0}};
    const struct root written = {1, {2, parameters, 1, sampler, 0x40}};
    struct root read, newer;
    struct code blob;

    assert(!vkd3d_shader_serialize_root_signature(&written, &blob, NULL));
    assert(!vkd3d_shader_parse_root_signature(&blob, &read, NULL));
    free((void *)blob.bytes); /* As libvkd3d's blobs do. */
    assert(read.version == 1 && read.d.flags == 0x40 && !memcmp(read.d.samplers, sampler, sizeof sampler));
    assert(read.d.parameters[0].visibility == 5 && !memcmp(read.d.parameters[0].u.table.ranges, ranges, sizeof ranges));

    assert(vkd3d_shader_convert_root_signature(&newer, 1, &read) == -3);
    assert(!vkd3d_shader_convert_root_signature(&newer, 2, &read));
    assert(!memcmp(newer.d.parameters[0].u.table.ranges, (u32[]){1, 2, 3, 4, 3, 5, 0, 6, 7, 8, 3, 9}, 48));
    assert(!memcmp(newer.d.parameters[1].u.words, (u32[]){7, 1, 2}, 12));
    vkd3d_shader_free_root_signature(&read);
    vkd3d_shader_free_root_signature(&newer);
}

static void descriptors(struct code shader)
{
    struct descriptors found = {.type = 2};

    assert(!vkd3d_shader_scan(&(struct info){.next = &found, .source = shader, .from = 1, .to = 1}, NULL));
    assert(found.count == 5);
    assert(!memcmp(found.items[3], (u32[]){0, 0, 4, 3, 5, 0, 1}, 28)); /* t4, a 2D texture of floats */
    assert(!memcmp(found.items[4], (u32[]){1, 0, 5, 1, 4, 3, 1}, 28)); /* u5, a buffer with a counter */
    vkd3d_shader_free_scan_descriptor_info(&found);
}

static void hlsl(void)
{
    const char *source = "float4 main(float2 a : A, float4 b : B3) : SV_Position { return a.x + b; }";
    struct signatures found = {.type = 9};
    struct hlsl hlsl = {.type = 6, .next = &found, .profile = "vs_5_0"};
    struct info info = {.next = &hlsl, .source = {source, strlen(source) + 1}, .from = 2, .to = 5};
    struct code dxbc;
    char *messages;

    assert(!vkd3d_shader_compile(&info, &dxbc, NULL) && !memcmp(dxbc.bytes, "DXBC", 4));
    assert(vkd3d_shader_find_signature_element(&found.input, "b", 3, 0)->reg == 1);
    assert(!vkd3d_shader_find_signature_element(&found.input, "B", 0, 0));
    assert(found.output.elements[0].used == 15);
    vkd3d_shader_free_scan_signature_info(&found);
    vkd3d_shader_free_shader_code(&dxbc);

    hlsl.entry = "absent";
    assert(vkd3d_shader_compile(&info, &dxbc, &messages) == -4 && strstr(messages, "absent"));
    vkd3d_shader_free_messages(messages);
}

static void compile(struct code shader, FILE *out)
{
    /* type, space, register, visibility, flags; set, binding, count */
    const u32 bindings[] = {
        0, 0, 3, 5, 1, 9, 9, 1, /* for another stage */
        0, 0, 2, 0, 1, 0, 0, 4,
        0, 0, 2, 0, 2, 1, 0, 4,
        3, 0, 2, 1000000000, 2, 2, 0, 1,
        1, 0, 5, 0, 1, 2, 1, 1,
        2, 7, 0, 0, 1, 9, 9, 1, /* not declared */
    };
    const u32 push[] = {0, 1, 0, 8, 16}, counter[] = {0, 5, 0, 2, 2, 1, 0};
    struct offsets offsets = {8, NULL, 24, 2, (u32[]){0, ~0u, 5, 1, 6, ~0u, 0, ~0u, 0, ~0u, 0, ~0u}, NULL};
    struct interface interface = {1, &offsets, bindings, 6, push, 1, NULL, 0, counter, 1};
    struct { u32 type; const void *next; const char *entry; u32 environment; const u32 *extensions; u32 extension_count;
             const void *parameters; u32 parameter_count; _Bool dual; const u32 *swizzles; u32 swizzle_count; }
        target = {.type = 4, .next = &interface, .environment = 3, .extensions = (u32[]){2}, .extension_count = 1};
    struct code code;

    assert(!vkd3d_shader_compile(&(struct info){.next = &target, .source = shader, .from = 1, .to = 1}, &code, NULL));
    assert(fwrite(code.bytes, 1, code.size, out) == code.size && !fclose(out));
    vkd3d_shader_free_shader_code(&code);
    assert(vkd3d_shader_compile(&(struct info){.source = shader, .from = 1, .to = 6}, &code, NULL) == -5); /* GLSL */
}

int main(int argc, char **argv)
{
    static u32 bytes[4096];
    struct code shader = {bytes, 0};

    assert(argc == 3);
    shader.size = fread(bytes, 1, sizeof bytes, fopen(argv[1], "rb"));
    containers(shader);
    root_signatures();
    descriptors(shader);
    compile(shader, fopen(argv[2], "wb"));
    hlsl();
    return 0;
}
