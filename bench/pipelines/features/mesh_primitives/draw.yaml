groups: [2, 1, 2]
colours: [rgba32_float, rgba32_uint]
