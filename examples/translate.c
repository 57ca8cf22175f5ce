/* Prints the descriptors that a shader needs, and writes it as SPIR-V and as an envelope for the layer.
 *
 *     cc -Iinclude examples/translate.c -Ltarget/release -ldxlate -o translate
 *     LD_LIBRARY_PATH=target/release ./translate shader.dxbc 'bindings=per-stage; flip_y' out.spv out.dxlt
 */

#include <dxlate.h>
#include <stdio.h>
#include <stdlib.h>

static void check(dxlate_status status, dxlate_buffer *result)
{
    if (status == DXLATE_OK)
        return;
    fprintf(stderr, "error %d: %s\n", status, result->data ? (const char *)result->data : "out of memory");
    dxlate_free(result);
    exit(1);
}

static void fail(const char *path)
{
    perror(path);
    exit(1);
}

static void *load(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    long length;
    void *data;

    if (!file || fseek(file, 0, SEEK_END) || (length = ftell(file)) < 0 || fseek(file, 0, SEEK_SET))
        fail(path);
    *size = (size_t)length;
    if (!(data = malloc(*size + 1)) || fread(data, 1, *size, file) != *size)
        fail(path);
    fclose(file);
    return data;
}

static void save(const char *path, const dxlate_buffer *buffer)
{
    FILE *file = fopen(path, "wb");

    if (!file || fwrite(buffer->data, 1, buffer->size, file) != buffer->size || fclose(file))
        fail(path);
}

int main(int argc, char **argv)
{
    dxlate_buffer result;
    const char *options;
    size_t size;
    void *code;

    if (argc != 5) {
        fprintf(stderr, "usage: %s BYTECODE OPTIONS SPIRV ENVELOPE  (dxlate %s)\n", argv[0], dxlate_version());
        return 2;
    }
    code = load(argv[1], &size);
    options = argv[2];

    check(dxlate_reflect(code, size, options, &result), &result);
    puts(result.data);
    dxlate_free(&result);

    check(dxlate_bindings(code, size, options, &result), &result);
    for (size_t i = 0; i < result.size / sizeof(dxlate_binding); ++i) {
        const dxlate_binding *b = (const dxlate_binding *)result.data + i;

        printf("%c%u, space%u: set %u, binding %u, VkDescriptorType %u\n", (char)b->register_class,
               b->register_index, b->register_space, b->set, b->binding, b->descriptor_type);
    }
    dxlate_free(&result);

    /* Either result can go in VkShaderModuleCreateInfo. The envelope needs the layer, which then translates
     * for the device at hand and keeps the result in its cache. */
    check(dxlate_translate(code, size, options, &result), &result);
    save(argv[3], &result);
    dxlate_free(&result);

    check(dxlate_envelope(code, size, options, &result), &result);
    save(argv[4], &result);
    dxlate_free(&result);

    free(code);
    return 0;
}
